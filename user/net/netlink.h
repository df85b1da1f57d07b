/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests to rtnetlink, and its attributes. */
#ifndef XROCE_NET_NETLINK_H
#define XROCE_NET_NETLINK_H

#include <libmnl/libmnl.h>

#include "net/net.h"

#define NETLINK_REQUEST_SIZE 256

struct nlmsghdr *netlink_begin(void *buf, uint16_t type, uint16_t flags, const void *header,
			       size_t header_len);
/* Send a request and pass each reply to a callback. Returns 0 or -errno. */
int netlink_query(struct net *net, struct nlmsghdr *request, mnl_cb_t reply, void *data);
/* Index attributes by type; attrs has max + 1 entries, all NULL. */
void netlink_attrs(const struct nlmsghdr *msg, size_t header_len, const struct nlattr **attrs,
		   uint16_t max);
const struct nlattr *netlink_nested(const struct nlattr *nest, uint16_t type);
void netlink_put_address(struct nlmsghdr *msg, uint16_t type, const union xroce_gid *gid);
/* False if attr is NULL or no IP address. */
bool netlink_get_address(const struct nlattr *attr, union xroce_gid *gid);

static inline uint8_t gid_family(const union xroce_gid *gid)
{
	return gid_is_ipv4(gid) ? AF_INET : AF_INET6;
}

#endif

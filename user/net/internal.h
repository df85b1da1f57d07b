/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the files that follow netlink share. */
#ifndef XROCE_NET_INTERNAL_H
#define XROCE_NET_INTERNAL_H

#include <libmnl/libmnl.h>

#include "net/route.h"

#define NETLINK_REQUEST_SIZE 256

/* An interface whose addresses are a port's GIDs: the port's own, or a VLAN device above it. */
struct link {
	struct list node;
	struct port *port;
	int ifindex;
	char name[IF_NAMESIZE];
	uint8_t mac[6];
	uint16_t vlan_protocol, vlan_id; /* the protocol is 0 on the port's own */
};

/* netlink.c */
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

/* link.c */
struct link *link_find(const struct net *net, int ifindex);
/* Whether a link message could matter to a port. */
bool link_concerns_us(const struct net *net, const struct nlmsghdr *msg);
/* Sets a bit in *changed for each port whose link is not as it was. */
int links_refresh(struct net *net, uint32_t *changed);
void links_free(struct list *links);

/* gids.c */
int gids_refresh(struct net *net, uint32_t *changed);

/* route.c */
void routes_init(struct net *net);
void routes_free(struct net *net);
void routes_look_up_again(struct net *net);
void routes_neighbour_changed(struct net *net, const struct nlmsghdr *msg);

/* neighbour.c */
struct neighbour {
	int ifindex;
	union xroce_gid addr;
	bool known, stale;
	uint8_t mac[6];
};

bool neighbour_parse(const struct nlmsghdr *msg, struct neighbour *neighbour);
/* Fill in the rest from ifindex and addr. */
void neighbour_look_up(struct net *net, struct neighbour *neighbour);
/* Have the kernel resolve a neighbour, or confirm it. */
void neighbour_ask(int ifindex, const union xroce_gid *addr);

/* group.c */
void groups_claim(const struct port *port);

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "net/netlink.h"

#include <errno.h>

struct nlmsghdr *netlink_begin(void *buf, uint16_t type, uint16_t flags, const void *header,
			       size_t header_len)
{
	struct nlmsghdr *msg = mnl_nlmsg_put_header(memset(buf, 0, NETLINK_REQUEST_SIZE));

	msg->nlmsg_type = type;
	/* Either way, the last reply says that it is the last. */
	msg->nlmsg_flags = NLM_F_REQUEST | (flags ? flags : NLM_F_ACK);
	memcpy(mnl_nlmsg_put_extra_header(msg, header_len), header, header_len);
	return msg;
}

int netlink_query(struct net *net, struct nlmsghdr *request, mnl_cb_t reply, void *data)
{
	static uint32_t buf[8192];
	int status = MNL_CB_OK, err;

	request->nlmsg_seq = ++net->sequence;
	if (mnl_socket_sendto(net->queries, request, request->nlmsg_len) < 0)
		return -errno;
	while (status == MNL_CB_OK) {
		ssize_t len = mnl_socket_recvfrom(net->queries, buf, sizeof(buf));

		status = len < 0 ? MNL_CB_ERROR
				 : mnl_cb_run(buf, len, request->nlmsg_seq, 0, reply, data);
	}
	if (status == MNL_CB_STOP)
		return 0;
	/* The rest of an interrupted dump would be taken for the next answer. */
	err = -errno;
	while (recv(mnl_socket_get_fd(net->queries), buf, sizeof(buf), MSG_DONTWAIT) > 0)
		continue;
	return err;
}

void netlink_attrs(const struct nlmsghdr *msg, size_t header_len, const struct nlattr **attrs,
		   uint16_t max)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, msg, header_len)
		if (mnl_attr_get_type(attr) <= max)
			attrs[mnl_attr_get_type(attr)] = attr;
}

const struct nlattr *netlink_nested(const struct nlattr *nest, uint16_t type)
{
	const struct nlattr *attr;

	if (!nest)
		return NULL;
	mnl_attr_for_each_nested(attr, nest)
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

void netlink_put_address(struct nlmsghdr *msg, uint16_t type, const union xroce_gid *gid)
{
	if (gid_is_ipv4(gid))
		mnl_attr_put_u32(msg, type, gid->word[3]);
	else
		mnl_attr_put(msg, type, sizeof(gid->raw), gid->raw);
}

bool netlink_get_address(const struct nlattr *attr, union xroce_gid *gid)
{
	size_t len = attr ? mnl_attr_get_payload_len(attr) : 0;

	if (len == sizeof(struct in_addr))
		*gid = gid_from_ipv4(mnl_attr_get_u32(attr));
	else if (len == sizeof(struct in6_addr))
		*gid = gid_from_bytes(mnl_attr_get_payload(attr));
	else
		return false;
	return true;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "net/fib.h"

#include <errno.h>
#include <linux/rtnetlink.h>

#include "net/gids.h"
#include "net/netdev.h"

static int take_route(const struct nlmsghdr *msg, void *data)
{
	const struct rtmsg *info = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attrs[RTA_MAX + 1] = { 0 }, *via;
	struct fib_result *result = data;

	netlink_attrs(msg, sizeof(*info), attrs, RTA_MAX);
	result->local = info->rtm_type == RTN_LOCAL;
	if (attrs[RTA_OIF] && (info->rtm_type == RTN_UNICAST || info->rtm_type == RTN_MULTICAST))
		result->ifindex = mnl_attr_get_u32(attrs[RTA_OIF]);
	netlink_get_address(attrs[RTA_GATEWAY], &result->next_hop);
	netlink_get_address(attrs[RTA_PREFSRC], &result->source);

	/* An IPv4 route may have an IPv6 gateway. */
	via = attrs[RTA_VIA];
	if (via && mnl_attr_get_payload_len(via) == sizeof(struct rtvia) + sizeof(struct in6_addr))
		result->next_hop = gid_from_bytes(
			((const struct rtvia *)mnl_attr_get_payload(via))->rtvia_addr);
	return MNL_CB_OK;
}

int fib_look_up(struct net *net, const union xroce_gid *sgid, const union xroce_gid *dgid,
		int ifindex, struct fib_result *result)
{
	uint32_t buf[NETLINK_REQUEST_SIZE / 4];
	uint8_t bits = gid_is_ipv4(dgid) ? 32 : 128;
	struct rtmsg header = { .rtm_family = gid_family(dgid),
				.rtm_dst_len = bits,
				.rtm_src_len = sgid ? bits : 0 };
	struct nlmsghdr *msg = netlink_begin(buf, RTM_GETROUTE, 0, &header, sizeof(header));

	netlink_put_address(msg, RTA_DST, dgid);
	if (sgid)
		netlink_put_address(msg, RTA_SRC, sgid);
	if (ifindex)
		mnl_attr_put_u32(msg, RTA_OIF, ifindex);
	*result = (struct fib_result){ .next_hop = *dgid };
	return netlink_query(net, msg, take_route, result);
}

static int look_up_source(struct net *net, const union xroce_gid *dgid, int ifindex,
			  struct port **port, int *gid_index)
{
	struct fib_result result;
	int err = fib_look_up(net, NULL, dgid, ifindex, &result);

	if (err)
		return err;
	*port = result.ifindex ? net_find_address(net, &result.source, result.ifindex, gid_index)
			       : NULL;
	return *port ? 0 : -ENODEV;
}

int route_choose_source(struct net *net, const union xroce_gid *dgid, int scope, struct port **port,
			int *gid_index)
{
	struct netdev *netdev;
	int err;

	*port = net_find_address(net, dgid, gid_is_link_local(dgid) ? scope : 0, gid_index);
	if (*port)
		return 0;
	err = look_up_source(net, dgid, scope, port, gid_index);
	/* rdma_cm has no way to name a VRF, other than by a source address. */
	list_for_each(netdev, &net->netdevs, node)
		if (err && !scope && netdev->vrf &&
		    !look_up_source(net, dgid, netdev->vrf, port, gid_index))
			return 0;
	return err;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "net/neighbour.h"

#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include <unistd.h>

#define DISCARD_PORT 9
#define NUD_USABLE   (NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE | NUD_PERMANENT | NUD_NOARP)

bool neighbour_parse(const struct nlmsghdr *msg, struct neighbour *neighbour)
{
	const struct ndmsg *info = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attrs[NDA_MAX + 1] = { 0 };

	netlink_attrs(msg, sizeof(*info), attrs, NDA_MAX);
	if ((info->ndm_family != AF_INET && info->ndm_family != AF_INET6) ||
	    !netlink_get_address(attrs[NDA_DST], &neighbour->addr))
		return false;
	neighbour->ifindex = info->ndm_ifindex;
	neighbour->stale = info->ndm_state & NUD_STALE;
	neighbour->known = msg->nlmsg_type == RTM_NEWNEIGH && info->ndm_state & NUD_USABLE &&
			   attrs[NDA_LLADDR];
	/* Only the UDP link serves other kinds of interface, and it needs no address. */
	memset(neighbour->mac, 0, ETH_ALEN);
	if (neighbour->known && mnl_attr_get_payload_len(attrs[NDA_LLADDR]) == ETH_ALEN)
		memcpy(neighbour->mac, mnl_attr_get_payload(attrs[NDA_LLADDR]), ETH_ALEN);
	return true;
}

static int take_answer(const struct nlmsghdr *msg, void *data)
{
	neighbour_parse(msg, data);
	return MNL_CB_OK;
}

void neighbour_look_up(struct net *net, struct neighbour *neighbour)
{
	uint32_t buf[NETLINK_REQUEST_SIZE / 4];
	struct ndmsg header = { .ndm_family = gid_family(&neighbour->addr),
				.ndm_ifindex = neighbour->ifindex };
	struct nlmsghdr *msg = netlink_begin(buf, RTM_GETNEIGH, 0, &header, sizeof(header));

	netlink_put_address(msg, NDA_DST, &neighbour->addr);
	neighbour->known = false;
	netlink_query(net, msg, take_answer, neighbour);
}

/* Asking through netlink needs CAP_NET_ADMIN; sending an empty datagram does not. */
void neighbour_ask(int ifindex, const union xroce_gid *addr)
{
	struct sockaddr_in in = { .sin_family = AF_INET,
				  .sin_port = htons(DISCARD_PORT),
				  .sin_addr.s_addr = addr->word[3] };
	struct sockaddr_in6 in6 = { .sin6_family = AF_INET6,
				    .sin6_port = htons(DISCARD_PORT),
				    .sin6_scope_id = ifindex };
	int fd = socket(gid_family(addr), SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return;
	memcpy(&in6.sin6_addr, addr->raw, sizeof(in6.sin6_addr));
	if (!setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &ifindex, sizeof(ifindex))) {
		if (gid_is_ipv4(addr))
			sendto(fd, "", 0, 0, (struct sockaddr *)&in, sizeof(in));
		else
			sendto(fd, "", 0, 0, (struct sockaddr *)&in6, sizeof(in6));
	}
	close(fd);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Using the kernel's neighbour table without sending through the kernel. */
#ifndef XROCE_NET_NEIGHBOUR_H
#define XROCE_NET_NEIGHBOUR_H

#include "net/netlink.h"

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

#endif

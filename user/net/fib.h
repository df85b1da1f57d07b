/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Asking the kernel's routing table. */
#ifndef XROCE_NET_FIB_H
#define XROCE_NET_FIB_H

#include "net/net.h"

struct fib_result {
	bool local; /* the destination is this host */
	int ifindex;
	union xroce_gid next_hop, source;
};

/* sgid may be NULL, and ifindex 0. Returns 0 or -errno. */
int fib_look_up(struct net *net, const union xroce_gid *sgid, const union xroce_gid *dgid,
		int ifindex, struct fib_result *result);

/*
 * The port and GID that the routing table would use for dgid, given an IPv6 scope or 0. A loopback
 * address has no GID, and gives -ENODEV as does any route through an interface that is not served.
 * Where the main table leads to no port, the ports' VRFs are tried.
 */
int route_choose_source(struct net *net, const union xroce_gid *dgid, int scope, struct port **port,
			int *gid_index);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The GID tables. As on Soft-RoCE, GID 0 is the link-local address and GID 1 the first IPv4
 * address. An address keeps its index while the table has room, even across being deleted.
 */
#ifndef XROCE_NET_GIDS_H
#define XROCE_NET_GIDS_H

#include "net/net.h"

/* Sets a bit in *changed for each port whose table is not as it was. Returns 0 or -errno. */
int gids_refresh(struct net *net, uint32_t *changed);

/* The index of a valid GID, or -1. An ifindex of 0 matches any interface of the port. */
int port_find_gid(const struct port *port, const union xroce_gid *gid, int ifindex);

/* The index of the GID that a received frame is for, on the VLAN that it came by, or -1. */
int port_receiving_gid(const struct port *port, const struct flow *flow);

struct local_gid {
	struct port *port;
	int ifindex;
};

/* Whether a GID is this host's, seen from one of a port's interfaces. Another VRF is another host.
 */
bool port_find_local(struct port *from, int ifindex, const union xroce_gid *gid,
		     struct local_gid *found);

/* Enter the GIDs and joined groups in the maps of the XDP program. */
void port_claim_addresses(const struct port *port);

/* The port that has an address, or NULL. */
struct port *net_find_address(struct net *net, const union xroce_gid *gid, int ifindex,
			      int *gid_index);

#endif

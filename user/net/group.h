/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Membership of multicast groups. The kernel's own sockets do the IGMP and MLD for us. */
#ifndef XROCE_NET_GROUP_H
#define XROCE_NET_GROUP_H

#include "net/net.h"

/* Announce a group that a port has not joined, by IGMP or MLD, and claim it in XDP. */
int net_join_group(struct port *port, const union xroce_gid *group);
void net_leave_group(struct port *port, const union xroce_gid *group);
/* Enter them all in the maps of a new XDP program. */
void groups_claim(const struct port *port);
/* Announce them all on a new interface. */
void groups_announce(const struct port *port);

#endif

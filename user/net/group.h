/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Membership of multicast groups. The kernel's own sockets do the IGMP and MLD for us. */
#ifndef XROCE_NET_GROUP_H
#define XROCE_NET_GROUP_H

#include "net/net.h"

/*
 * Receive a multicast group on an interface of a port (0: the port's own): announce it by IGMP or
 * MLD and claim it in XDP. Joins are counted.
 */
int net_join_group(struct port *port, int ifindex, const union xroce_gid *group);
void net_leave_group(struct port *port, int ifindex, const union xroce_gid *group);
/* Enter them all in the maps of a new XDP program. */
void groups_claim(const struct port *port);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeping a port's UDP sockets in step with its interface and the VLAN devices above it. */
#ifndef XROCE_DAEMON_UDP_PORT_H
#define XROCE_DAEMON_UDP_PORT_H

#include "daemon/poller.h"

/*
 * Give the port a queue for each interface that has one of its GIDs, and its MTU. Returns 0 or
 * -errno, which it explains in the log unless that was also the last result.
 */
int udp_port_update(struct port *port, struct datapath *datapath, int last_error);

#endif

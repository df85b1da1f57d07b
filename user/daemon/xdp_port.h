/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeping a port's XDP program and AF_XDP sockets in step with its interface. */
#ifndef XROCE_DAEMON_XDP_PORT_H
#define XROCE_DAEMON_XDP_PORT_H

#include "base/loop.h"
#include "daemon/poller.h"

struct xdp_port {
	struct port *port;
	struct datapath *datapath;
	struct loop *loop;
	int supervisor; /* the channel to the parent */

	bool started;
	uint32_t queue_limit; /* if not 0, the first queue that the kernel would not bind */
	int last_error;	      /* of xdp_port_update() */
	struct watch rejects_watch;

	uint64_t redirects; /* by the program, at the last count; they have all arrived since */
	uint64_t explained; /* of those that the sockets do not know of */
	bool unsettled;	    /* some of them are yet to be looked for */
};

/* Give the port a program, a queue for each of the interface's, and its MTU. 0 or -errno. */
int xdp_port_update(struct xdp_port *xdp);
/* Whether the interface has changed in a way that netlink does not announce. */
bool xdp_port_is_stale(const struct xdp_port *xdp);
/* Frames that the program steered to a socket, and that never got there, since the last call. */
uint64_t xdp_port_count_undelivered(struct xdp_port *xdp);
void xdp_port_close(struct xdp_port *xdp);

#endif

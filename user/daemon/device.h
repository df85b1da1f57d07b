/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The verbs devices: what follows from a change of an interface, its addresses or a route. */
#ifndef XROCE_DAEMON_DEVICE_H
#define XROCE_DAEMON_DEVICE_H

#include "daemon/xdp_port.h"

struct device {
	struct port *port;
	struct xdp_port xdp; /* unused with the UDP link */
	bool is_up;	     /* unless an injected fault holds the port down */
	int last_error;	     /* of updating its link */
	struct timer retry;  /* of what failed, or has changed unannounced */
	uint64_t retry_delay;
};

struct devices {
	struct net net;
	struct host *host;
	struct datapath *datapath;
	int sysfs;
	struct device all[XROCE_MAX_DEVICES];
	uint64_t changed_at;   /* a link or an address, for which frames may have come early */
	uint64_t suspected_at; /* of being deaf */
};

/* For net_open(), on the net of a struct devices. */
extern const struct net_ops devices_net_ops;

/* After net_open(): a port for each interface of the options, or one for a private daemon. */
void devices_init(struct devices *devices, struct datapath *datapath, struct loop *loop,
		  int supervisor, int sysfs);
/* After the first net_refresh(). If not, the log says why. */
bool devices_are_usable(const struct devices *devices);
/* A fault that holds ports down has begun or ended. */
void devices_follow_faults(struct net *net);
/* Notice what netlink does not announce. */
void devices_check(struct devices *devices);
void devices_close(struct devices *devices);

#endif

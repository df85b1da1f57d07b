/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How frames get from one of our addresses to a peer. AF_XDP leaves all of that to us. */
#ifndef XROCE_NET_ROUTE_H
#define XROCE_NET_ROUTE_H

#include "net/net.h"

enum route_state {
	ROUTE_PENDING, /* the neighbour has been asked, and has about a second to answer */
	ROUTE_READY,
	ROUTE_FAILED, /* see error; it becomes ready again by itself if the cause goes away */
};

/* Whether batches reach the peer. Any thread may change this: see daemon/batching.h. */
struct route_batching {
	uint64_t allowed_until, next_probe;
	uint32_t unanswered; /* probes in a row */
	bool arrive_whole;   /* at an xroce host */
	bool answers;	     /* a probe of one packet */
};

struct route {
	struct port *port;
	int ifindex;
	uint16_t vlan_id;
	union xroce_gid sgid, dgid;

	enum route_state state;
	int error;	    /* ETIMEDOUT: the neighbour is silent; else the routing table's errno */
	struct port *local; /* the port that has dgid, if it is on this host */
	union xroce_gid next_hop;
	struct link_header header; /* empty until there is an address to send to */
	struct route_batching batching;
	uint8_t probes_answered; /* bits of enum xroce_probe */

	struct list node;
	uint32_t refs;
	uint64_t since; /* when it entered its state */
	uint64_t asked_at, idle_since;
};

/*
 * Take a reference to the route from a port's GID to dgid, which may be a multicast group. Fails at
 * once with -EINVAL (empty GID slot, mixed families, no address), -ENETUNREACH or -ENOMEM. A route
 * lingers for a few seconds after its last reference, so asking again does not start over.
 */
int route_get(struct port *port, uint32_t gid_index, const union xroce_gid *dgid,
	      struct route **out);
void route_put(struct route *route);
/* The route that route_get() would find rather than make, or NULL. */
struct route *route_cached(struct port *port, uint32_t gid_index, const union xroce_gid *dgid);

/* For net.c, which follows the kernel. */
struct nlmsghdr;
void routes_init(struct net *net);
void routes_free(struct net *net);
void routes_look_up_again(struct net *net);
void routes_neighbour_changed(struct net *net, const struct nlmsghdr *msg);

#endif

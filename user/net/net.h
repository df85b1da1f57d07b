/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The daemon's picture of its network namespace, kept current over netlink.
 *
 * Only the control thread changes anything here. It asks the kernel while the workers run, and
 * pauses them just to store what they read: a port's state, MTU, GIDs, queues and filter, and the
 * header of a route that is in use.
 */
#ifndef XROCE_NET_NET_H
#define XROCE_NET_NET_H

#include <net/if.h>
#include <xroce/control.h>

#include "base/list.h"
#include "base/timer.h"
#include "link/link.h"
#include "link/xdp/filter.h"
#include "net/missed.h"
#include "wire/packet.h"

#define LOOPBACK_IFINDEX 1
#define PORT_GIDS	 64
#define ROUTE_BUCKETS	 1024

struct route;

struct port_gid {
	union xroce_gid gid; /* outlives the address, so that it gets its old index if it returns */
	bool valid;
	int ifindex; /* the interface itself, or a VLAN device above it */
	uint16_t vlan_id;
};

struct netdev_state {
	char name[IF_NAMESIZE];
	uint8_t mac[6];
	bool present, running;
	bool hides_tags; /* XDP may get a VLAN's frames with the tag taken off */
	uint32_t mtu, xdp_prog_id;
	uint32_t rx_queues; /* allocated, of which the driver may use fewer */
};

/* A network interface that the daemon serves: the one port of one verbs device. */
struct port {
	struct net *net;
	uint32_t index;
	char name[16]; /* the verbs device's */
	__be64 guid;

	const char *ifname; /* as the user gave it */
	int ifindex;	    /* 0 for the port of a private daemon, which reaches this host only */
	struct netdev_state netdev;

	bool active;	     /* running, and with the XDP program and sockets in place */
	uint32_t active_mtu; /* bytes */
	struct port_gid gids[PORT_GIDS];
	bool sees_tags; /* it has VLANs, and a frame without a tag is on none of them */

	enum xroce_link link;
	struct filter filter;
	struct link_queue *queues[XROCE_MAX_QUEUES];
	uint32_t queue_count;

	uint64_t drops[XROCE_DROP_REASONS]; /* by the daemon, where there is no XDP */
	uint64_t strays;      /* frames past XDP, or from this host, that found no QP */
	uint64_t tx_drops;    /* no link, no neighbour, no room, or too long */
	uint64_t old_batches; /* sent through queues that have been closed */
	uint64_t link_downs;
};

/* Why the XDP link has lost good frames, or could not be used at all. */
struct deafness {
	uint64_t at; /* when frames were last lost, or 0 */
	char cause[LOADER_WHY_LEN];
};

struct net_ops {
	/* The link's state changed, or it was deleted. */
	void (*link_changed)(struct net *net, struct port *port);
	void (*gids_changed)(struct net *net, struct port *port);
	/* A route has stopped being ROUTE_PENDING. */
	void (*route_settled)(struct net *net, struct route *route);
	void (*pause_workers)(struct net *net);
	void (*resume_workers)(struct net *net);
};

struct net {
	const struct net_ops *ops;
	struct timers *timers; /* the control thread's */
	struct port ports[XROCE_MAX_DEVICES];
	uint32_t port_count;

	struct mnl_socket *queries, *events;
	uint32_t sequence;
	struct list netdevs, groups;
	struct list routes[ROUTE_BUCKETS];
	uint32_t route_count, group_count;
	struct timer route_timer, refresh_timer, reroute_timer;
	uint64_t rerouted_at;
	struct missed missed;
	struct deafness deafness;
};

/* For those fields of a port that workers read. */
#define PORT_SET(port, field, value)                           \
	do {                                                   \
		(port)->net->ops->pause_workers((port)->net);  \
		(port)->field = (value);                       \
		(port)->net->ops->resume_workers((port)->net); \
	} while (0)

/* Those of XDP and of the daemon together. */
void port_read_drops(const struct port *port, __u64 drops[XROCE_DROP_REASONS]);

/* Both return 0 or -errno. Fill in ifindex and port_count between them. */
int net_open(struct net *net, const struct net_ops *ops, struct timers *timers);
int net_refresh(struct net *net);
void net_close(struct net *net);

/* Call net_handle_events() when this descriptor is readable. */
int net_event_fd(const struct net *net);
void net_handle_events(struct net *net);

#endif

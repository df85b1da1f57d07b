/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the kernel's RDMA core would hold for a network namespace: its clients and their QPs.
 *
 * Commands run on the control thread while every worker is stopped, and may touch anything. A
 * worker reads what is shared here, and writes only to the contexts of its own lane.
 */
#ifndef XROCE_VERBS_HOST_H
#define XROCE_VERBS_HOST_H

#include "base/list.h"
#include "base/table.h"
#include "net/net.h"

#define HOST_MAX_LANES 64

struct client;
struct lane;
struct ucma;
struct verbs_qp;

struct host {
	struct net *net;
	struct timers *timers; /* the control thread's; they too run with the workers stopped */
	uint64_t now;	       /* when the control thread last woke */

	struct lane *lanes[HOST_MAX_LANES];
	uint32_t lane_count;
	struct table contexts;
	struct verbs_qp **qps; /* by QPN modulo XROCE_MAX_DEVICE_QPS */
	struct list qp_list;
	uint32_t qp_count, next_qpn;
	struct list groups;
	uint32_t group_count;
	uint32_t gsi_psn;
	struct ucma *ucma;

	/* If set: a QP is about to go, or an rdma_cm id that has no QP will never connect. */
	void (*qp_leaving)(struct host *host, struct verbs_qp *qp);
	void (*connection_failed)(const struct client *client, const char *why);
};

/* Returns 0 or -ENOMEM. Add the lanes afterwards. */
int host_init(struct host *host, struct net *net, struct timers *timers);
/* After the last client has gone. */
void host_destroy(struct host *host);

struct verbs_qp *host_find_qp(const struct host *host, uint32_t qpn);

/* These return a QPN or 0, or else -errno. */
int host_choose_qpn(struct host *host);
int host_add_qp(struct host *host, struct verbs_qp *qp);
/* Bring the maps up to date with a QP's state and peer. */
int host_filter_qp(struct verbs_qp *qp);
void host_remove_qp(struct host *host, struct verbs_qp *qp);

/* A QP's two sets of counters, as of now. */
void host_describe_qp(const struct verbs_qp *qp, struct xroce_qp_proto *proto);
void host_read_stats(const struct verbs_qp *qp, struct xroce_qp_stats *stats);
/* Copy the counters that have changed into the maps. */
void host_publish(struct host *host);
/* Enter a port's QPs in the maps of a newly attached program. */
void host_fill_filter(struct host *host, const struct port *port);

/* Send a MAD from QP 1 to QP 1. It is lost unless the route is ready. */
void host_send_mad(struct host *host, const struct route *route, const struct flow *flow,
		   const uint8_t mad[XROCE_MAD_LEN]);

/* Tell every context of a port about an enum ibv_event_type. */
void host_port_event(struct host *host, const struct port *port, uint32_t event);
void host_port_deleted(struct host *host, const struct port *port);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the kernel's RDMA core would hold for a network namespace: its clients and their QPs.
 *
 * All of it belongs to the control thread. A worker reads qp_lanes, its own lane's entries in qps,
 * and the groups, which change only while every lane is paused.
 */
#ifndef XROCE_CORE_HOST_H
#define XROCE_CORE_HOST_H

#include <xroce/observe.h>

#include "base/list.h"
#include "base/table.h"
#include "net/net.h"

#define HOST_MAX_LANES 64

/* Long work on the control thread is cut into slices of this length, with a gap between them. */
#define SLICE_TIME (500 * USEC)
#define SLICE_GAP  MSEC

struct client;
struct context;
struct host;
struct lane;
struct packet;
struct path;
struct ucma;
struct verbs_qp;

struct host_ops {
	/* On a worker, around each access to a context's memory. */
	void (*begin_access)(struct context *ctx);
	void (*end_access)(struct context *ctx);
	/* A pause is ending, and may have left the worker something to do, or an earlier timer. */
	void (*nudge)(struct lane *lane);
	/* From any thread: a command that returned COMMAND_WAITS may now succeed. */
	void (*retry_commands)(struct host *host);
	/* Returns false, having sent nothing, if the link has no room. */
	bool (*send_mad)(struct host *host, const struct path *path, const struct packet *pkt);
	/* After some calls of send_mad. Returns false if it must be called again later. */
	bool (*flush_mads)(struct host *host);
};

struct host {
	const struct host_ops *ops;
	struct net *net;
	struct timers *timers; /* the control thread's */
	uint64_t now;	       /* when the control thread last woke, or paused a lane */
	struct {
		XROCE_DAEMON_COUNTERS(XROCE_COUNTER_FIELD)
	} counters;

	struct lane *lanes[HOST_MAX_LANES];
	uint32_t lane_count;
	struct table contexts;
	struct verbs_qp **qps; /* by QPN modulo XROCE_MAX_DEVICE_QPS */
	uint8_t *qp_lanes;     /* likewise: 1 + the index of the QP's lane, or 0 */
	struct list qp_list;
	uint32_t qp_count, next_qpn;
	struct list groups;
	uint32_t group_count;
	struct ucma *ucma;

	/* If set: a QP is about to go, or an rdma_cm id that has no QP will never connect. */
	void (*qp_leaving)(struct host *host, struct verbs_qp *qp);
	void (*connection_failed)(const struct client *client, const char *why);
};

/* Returns 0 or -ENOMEM. Add the lanes afterwards. */
int host_init(struct host *host, const struct host_ops *ops, struct net *net,
	      struct timers *timers);
/* After the last client has gone. */
void host_destroy(struct host *host);

/* Pause every lane. */
void host_pause(struct host *host);
void host_resume(struct host *host);
/* Whether the latest pause, of one lane or of all, has lasted a whole slice. */
bool host_slice_is_over(const struct host *host);
/* If it has, let the workers have a batch in the middle of host_pause(). */
void host_yield(struct host *host);

/* For the control thread. A worker has lane_find_qp(). */
struct verbs_qp *host_find_qp(const struct host *host, uint32_t qpn);

/* For any thread: the only lane that can have that QP, or NULL. */
static inline struct lane *host_find_lane(const struct host *host, uint32_t qpn)
{
	uint8_t entry =
		__atomic_load_n(&host->qp_lanes[qpn % XROCE_MAX_DEVICE_QPS], __ATOMIC_RELAXED);

	return entry ? host->lanes[entry - 1] : NULL;
}

/* These return a QPN or 0, or else -errno. From here on, the QP's lane must be paused. */
int host_choose_qpn(struct host *host);
int host_add_qp(struct host *host, struct verbs_qp *qp);
/* Bring the maps up to date with a QP's state and peer. */
int host_filter_qp(struct verbs_qp *qp);
void host_remove_qp(struct host *host, struct verbs_qp *qp);

/* A QP's two sets of counters, as of now. */
void host_describe_qp(const struct verbs_qp *qp, struct xroce_qp_proto *proto);
void host_read_stats(const struct verbs_qp *qp, struct xroce_qp_stats *stats);

/* What the maps lack of a QP. */
struct qp_snapshot {
	struct verbs_qp *qp;
	struct xroce_qp_proto proto;
	struct xroce_qp_stats untallied;
};

void host_snapshot_qp(struct verbs_qp *qp, struct qp_snapshot *snapshot);

/* The rest need no pause. A snapshot must be published before its QP is looked at again. */
void host_publish(struct qp_snapshot *snapshot);
/* Enter a port's QPs in the maps of a newly attached program. */
void host_fill_filter(struct host *host, const struct port *port);

/* Tell every context of a port about an enum ibv_event_type. */
void host_port_event(struct host *host, const struct port *port, uint32_t event);
void host_port_deleted(struct host *host, const struct port *port);

#endif

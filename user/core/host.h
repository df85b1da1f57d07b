/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the kernel's RDMA core would hold for a network namespace: its clients and their QPs.
 *
 * All of it belongs to the control thread. A worker reads qp_workers, its own entries in
 * qps, and the groups and faults, which change only while every worker is paused.
 */
#ifndef XROCE_CORE_HOST_H
#define XROCE_CORE_HOST_H

#include <xroce/observe.h>

#include "base/list.h"
#include "base/table.h"
#include "core/faults.h"
#include "net/net.h"

#define HOST_MAX_WORKERS 64
/* Those below are special in InfiniBand, or on some NICs. */
#define FIRST_QPN 17

/* Long work on the control thread is cut into slices of this length, with a gap between them. */
#define SLICE_TIME (500 * USEC)
#define SLICE_GAP  MSEC

struct client;
struct context;
struct host;
struct observer;
struct packet;
struct path;
struct qp_entry;
struct ucma;
struct worker;

struct host_ops {
	/* On a worker, around each access to a context's memory. */
	void (*begin_access)(struct context *ctx);
	void (*end_access)(struct context *ctx);
	/* A pause is ending, and may have left the worker something to do, or an earlier timer. */
	void (*nudge)(struct worker *worker);
	/* From any thread: a command that returned COMMAND_WAITS may now succeed. */
	void (*retry_commands)(struct host *host);
	/* Returns false, having sent nothing, if the link has no room. */
	bool (*send_mads)(struct host *host, const struct path *path, const struct packet *packets,
			  uint32_t count);
	/* After some calls of send_mads. Returns false if it must be called again later. */
	bool (*flush_mads)(struct host *host);
	/* Find out whether batches reach this peer, unless that is known or has been asked. */
	void (*probe_batches)(struct host *host, const struct path *path);
	/* With every worker paused: send the packets that a fault, which has ended, holds back. */
	void (*release_held)(struct host *host, uint32_t fault_id);
	/* Fill in those totals that the host does not count itself. */
	void (*read_totals)(struct host *host, struct xroce_totals *totals);
};

struct host {
	const struct host_ops *ops;
	struct net *net;
	struct timers *timers; /* the control thread's */
	uint64_t now;	       /* when the control thread last woke, or paused a worker */
	struct {
		XROCE_DAEMON_COUNTERS(XROCE_COUNTER_FIELD)
	} counters;
	struct faults faults;

	struct worker *workers[HOST_MAX_WORKERS];
	uint32_t worker_count;
	uint64_t paused_at; /* by host_pause() */
	struct table contexts;
	struct qp_entry **qps; /* by QPN modulo XROCE_MAX_DEVICE_QPS */
	uint8_t *qp_workers;   /* likewise: 1 + the index of the QP's worker, or 0 */
	struct list qp_list;
	uint32_t qp_count, next_qpn;
	struct list groups;
	uint32_t group_count;
	uint8_t default_tos; /* of rdma_cm ids */
	uid_t uid;
	bool may_use_pids;		   /* to reach the memory of that user's processes */
	struct xroce_config filter_config; /* for every port's XDP program */

	/* The layers above set these. */
	struct ucma *ucma;
	bool (*qpn_is_offered)(struct host *host, uint32_t qpn); /* to a peer, in a connection */
	struct observer *observer;
	/* If set: a QP is about to go, or an rdma_cm id that has no QP will never connect. */
	void (*qp_leaving)(struct host *host, struct qp_entry *qp);
	void (*connection_failed)(const struct client *client, const char *why);
};

/* Returns 0 or -ENOMEM. Add the workers afterwards. */
int host_init(struct host *host, const struct host_ops *ops, struct net *net,
	      struct timers *timers);
/* After the last client has gone. */
void host_destroy(struct host *host);

/* Pause every worker. */
void host_pause(struct host *host);
void host_resume(struct host *host);
/* Whether that has lasted a whole slice. */
bool host_slice_is_over(const struct host *host);
/* If it has, let the workers have a pass in the middle of host_pause(). */
void host_yield(struct host *host);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The host's QPs by number, and the BPF maps' entries for each. */
#ifndef XROCE_CORE_QP_TABLE_H
#define XROCE_CORE_QP_TABLE_H

#include "core/client.h"
#include "core/worker.h"
#include "wire/ipv4_id.h"

struct qp_entry {
	struct qp *qp;
	struct client *client;
	struct port *port;
	struct worker *worker;
	struct list node; /* in host->qp_list */

	struct xroce_qp_stats untallied; /* arrivals that XDP did not count */
	struct ipv4_ids ids;
	uint32_t fault_id; /* of the injected fault that last hit it, or 0 */
	uint64_t faulted_at;
	/* What the device's totals include of it, and qp->trace.seen at that time. */
	struct {
		uint64_t seen, rx_packets, rx_bytes;
		struct qp_counters counters;
	} totalled;
};

/* For the control thread. */
struct qp_entry *qp_table_find(const struct host *host, uint32_t qpn);

/* With the worker's lock. NULL also for another worker's QP. */
struct qp_entry *qp_table_find_own(const struct worker *worker, uint32_t qpn);

/* For any thread: the only worker that can have that QP, or NULL. */
static inline struct worker *qp_table_worker(const struct host *host, uint32_t qpn)
{
	uint8_t owner =
		__atomic_load_n(&host->qp_workers[qpn % XROCE_MAX_DEVICE_QPS], __ATOMIC_RELAXED);

	return owner ? host->workers[owner - 1] : NULL;
}

/* These return a QPN or 0, or else -errno. From here on, the QP's worker must be paused. */
int qp_table_choose_qpn(struct host *host);
int qp_table_add(struct host *host, struct qp_entry *entry);
/* Bring the maps up to date with a QP's state and peer. */
int qp_entry_update_filter(struct qp_entry *entry);
void qp_table_remove(struct host *host, struct qp_entry *entry);

/* A QP's two sets of counters, as of now. */
void qp_entry_describe(const struct qp_entry *entry, struct xroce_qp_proto *proto);
void qp_entry_read_stats(const struct qp_entry *entry, struct xroce_qp_stats *stats);

/* What the maps lack of a QP. */
struct qp_snapshot {
	struct qp_entry *entry;
	struct xroce_qp_proto proto;
	struct xroce_qp_stats untallied;
};

void qp_entry_snapshot(struct qp_entry *entry, struct qp_snapshot *snapshot);

/* The rest need no pause. A snapshot must be published before its QP is looked at again. */
void qp_snapshot_publish(struct qp_snapshot *snapshot);
/* Enter a port's QPs in the maps of a newly attached program. */
void qp_table_fill_filter(struct host *host, const struct port *port);
/* Fail every QP of a port. reason is a constant. */
void qp_table_abort(struct host *host, const struct port *port, const char *reason);

#endif

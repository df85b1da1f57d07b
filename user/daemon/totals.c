// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Each device's counters, summed over the QPs that it has and that it has had. */
#include <linux/if_xdp.h>

#include "daemon/daemon.h"
#include "daemon/log_queue.h"
#include "net/xsk.h"
#include "verbs/context.h"

static struct device *device_of(struct daemon *daemon, const struct verbs_qp *qp)
{
	return &daemon->devices[qp->ctx->port->index];
}

static void add_counters(struct xroce_device_totals *totals, const struct verbs_qp *qp)
{
#define ADD(name, meaning) totals->name += qp->qp.counters.name;
	XROCE_QP_COUNTERS(ADD)
#undef ADD
}

/* A map's counters start again when the XDP program is replaced. */
static uint64_t growth(uint64_t *last, uint64_t value)
{
	uint64_t grown = value >= *last ? value - *last : value;

	*last = value;
	return grown;
}

/* These take a system call to read, so they are settled as they grow, and idle QPs cost nothing. */
static void settle_arrivals(struct device *device, struct verbs_qp *qp)
{
	struct xroce_qp_stats stats;

	host_read_stats(qp, &stats);
	device->settled.rx_packets += growth(&qp->totalled.rx_packets, stats.rx_packets);
	device->settled.rx_bytes += growth(&qp->totalled.rx_bytes, stats.rx_bytes);
	qp->totalled.seen = qp->qp.trace.seen;
	device->totals_stale = true;
}

void totals_qp_destroyed(struct daemon *daemon, struct verbs_qp *qp)
{
	settle_arrivals(device_of(daemon, qp), qp);
	add_counters(&device_of(daemon, qp)->settled, qp);
}

static uint64_t count_overruns(const struct port *port)
{
	uint64_t count = 0;

	for (uint32_t i = 0; i < port->xsk_count; i++) {
		struct xdp_statistics stats;
		socklen_t len = sizeof(stats);

		if (!getsockopt(port->xsks[i]->fd, SOL_XDP, XDP_STATISTICS, &stats, &len))
			count += stats.rx_dropped + stats.rx_ring_full;
	}
	return count;
}

static void update_device(struct daemon *daemon, struct device *device)
{
	struct xroce_device_totals *totals = &device->totals;
	const struct verbs_qp *qp;

	if (device->totals_stale) {
		*totals = device->settled;
		list_for_each(qp, &daemon->host.qp_list, node)
			if (qp->ctx->port == device->port)
				add_counters(totals, qp);
	}
	device->totals_stale = false;
	totals->strays = device->strays;
	totals->tx_drops = device->tx_drops;
	totals->link_downs = device->link_downs;
	totals->rx_overruns = count_overruns(device->port);
}

void totals_update(struct daemon *daemon)
{
	struct verbs_qp *qp;

	list_for_each(qp, &daemon->host.qp_list, node)
		if (qp->totalled.seen != qp->qp.trace.seen)
			settle_arrivals(device_of(daemon, qp), qp);
	for (uint32_t i = 0; i < daemon->net.port_count; i++)
		update_device(daemon, &daemon->devices[i]);
	daemon->totals_unwritten = true;
}

int totals_report(struct daemon *daemon, uint32_t size, struct command *cmd)
{
	struct xroce_totals *totals = cmd->reply;

	totals_update(daemon);
	*totals = (struct xroce_totals){ .mailbox_overflows = daemon->mads.overflows,
					 .log_drops = log_queue_drops() };
	for (uint32_t i = 0; i < daemon->worker_count; i++) {
		totals->mailbox_overflows += daemon->workers[i]->mailbox.overflows;
		totals->tx_full += daemon->workers[i]->tx_full;
	}
	for (uint32_t i = 0; i < daemon->net.port_count; i++)
		totals->devices[i] = daemon->devices[i].totals;
	cmd->reply_len = min(max(size, XROCE_TOTALS_MIN_SIZE), sizeof(*totals));
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Publishing the QPs' counters, and summing them for each device over the QPs that it has had. */
#include <linux/if_xdp.h>

#include "daemon/daemon.h"
#include "daemon/log_queue.h"
#include "daemon/poller.h"
#include "link/xdp/xsk.h"
#include "uverbs/context.h"

/* In one pause of a lane. Each snapshot then takes two or three bpf() calls. */
#define SNAPSHOTS_MAX 128
#define EXAMINED_MAX  2048

/* The differences can be negative, when a frame that XDP had counted is taken back. */
static void add_to_totals(struct daemon *daemon, struct verbs_qp *qp,
			  const struct xroce_qp_proto *proto, const struct xroce_qp_stats *stats)
{
	struct xroce_device_totals *totals = &daemon->devices[qp->ctx->port->index].totals;

	totals->rx_packets += stats->rx_packets - qp->totalled.rx_packets;
	totals->rx_bytes += stats->rx_bytes - qp->totalled.rx_bytes;
	qp->totalled.rx_packets = stats->rx_packets;
	qp->totalled.rx_bytes = stats->rx_bytes;
#define ADD(name, meaning)                                        \
	totals->name += proto->name - qp->totalled.counters.name; \
	qp->totalled.counters.name = proto->name;
	XROCE_QP_COUNTERS(ADD)
#undef ADD
}

void totals_qp_destroyed(struct daemon *daemon, struct verbs_qp *qp)
{
	struct xroce_qp_proto proto;
	struct xroce_qp_stats stats;

	host_describe_qp(qp, &proto);
	host_read_stats(qp, &stats);
	add_to_totals(daemon, qp, &proto, &stats);
}

void totals_invalidate(struct daemon *daemon)
{
	__atomic_store_n(&daemon->publisher.stale, true, __ATOMIC_RELEASE);
}

void totals_leave_filter(struct daemon *daemon, const struct port *port,
			 const struct filter *filter)
{
	struct verbs_qp *qp;

	list_for_each(qp, &daemon->host.qp_list, node) {
		struct xroce_qp_stats stats;

		if (qp->ctx->port != port)
			continue;
		filter_read_stats(filter, qp_number(&qp->qp), &stats);
		qp->totalled.rx_packets -= stats.rx_packets;
		qp->totalled.rx_bytes -= stats.rx_bytes;
	}
	totals_invalidate(daemon);
}

static void publish_qp(struct daemon *daemon, struct qp_snapshot *snapshot)
{
	struct xroce_qp_stats stats;

	host_publish(snapshot);
	filter_read_stats(&snapshot->qp->ctx->port->filter, snapshot->proto.qpn, &stats);
	stats.rx_packets += snapshot->untallied.rx_packets;
	stats.rx_bytes += snapshot->untallied.rx_bytes;
	add_to_totals(daemon, snapshot->qp, &snapshot->proto, &stats);
}

/* The next QP of the pass's lane, or NULL after moving on to the next lane. */
static struct verbs_qp *next_qp(struct publisher *publisher, const struct host *host)
{
	const uint8_t *entry = memchr(host->qp_lanes + publisher->slot, publisher->lane + 1,
				      XROCE_MAX_DEVICE_QPS - publisher->slot);

	if (!entry) {
		publisher->lane++;
		publisher->slot = 0;
		return NULL;
	}
	publisher->slot = entry - host->qp_lanes + 1;
	return host->qps[publisher->slot - 1];
}

static void publish_some(struct daemon *daemon)
{
	static struct qp_snapshot snapshots[SNAPSHOTS_MAX];
	struct publisher *publisher = &daemon->publisher;
	struct lane *lane = daemon->host.lanes[publisher->lane];
	uint32_t count = 0;

	lane_pause(lane);
	for (uint32_t i = 0; i < EXAMINED_MAX && count < SNAPSHOTS_MAX; i++) {
		struct verbs_qp *qp = next_qp(publisher, &daemon->host);

		if (!qp)
			break;
		if (publisher->every_qp || qp->totalled.seen != qp->qp.trace.seen)
			host_snapshot_qp(qp, &snapshots[count++]);
		qp->totalled.seen = qp->qp.trace.seen;
	}
	lane_resume(lane);
	for (uint32_t i = 0; i < count; i++)
		publish_qp(daemon, &snapshots[i]);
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

static void end_pass(struct daemon *daemon)
{
	struct publisher *publisher = &daemon->publisher;

	for (uint32_t i = 0; i < daemon->net.port_count; i++) {
		struct device *device = &daemon->devices[i];

		device->totals.strays = counter_read(&device->strays);
		device->totals.tx_drops = counter_read(&device->tx_drops);
		device->totals.link_downs = device->link_downs;
		device->totals.rx_overruns = count_overruns(device->port);
	}
	hw_counters_write(daemon);
	if (++publisher->ended <= publisher->wanted)
		daemon->host.ops->retry_commands(&daemon->host);
}

static void publish(struct timer *timer)
{
	struct daemon *daemon = container_of(timer, struct daemon, publisher.timer);
	struct publisher *publisher = &daemon->publisher;
	uint64_t now = clock_now(), next = 0;

	if (publisher->begun == publisher->ended) {
		publisher->begun++;
		publisher->began_at = now;
		publisher->lane = 0;
		publisher->every_qp =
			__atomic_exchange_n(&publisher->stale, false, __ATOMIC_ACQUIRE);
	}
	do
		publish_some(daemon);
	while (publisher->lane < daemon->host.lane_count && clock_now() - now < SLICE_TIME);
	if (publisher->lane == daemon->host.lane_count)
		end_pass(daemon);
	if (publisher->ended == publisher->begun && publisher->ended >= publisher->wanted)
		next = publisher->began_at + PUBLISH_PERIOD;
	timer_arm(&daemon->timers, timer, max(next, clock_now() + SLICE_GAP));
}

void publisher_start(struct daemon *daemon)
{
	hw_counters_write(daemon);
	timer_init(&daemon->publisher.timer, publish);
	timer_arm(&daemon->timers, &daemon->publisher.timer, clock_now() + PUBLISH_PERIOD);
}

int totals_report(struct daemon *daemon, uint32_t size, struct command *cmd)
{
	struct publisher *publisher = &daemon->publisher;
	struct xroce_totals *totals = cmd->reply;

	/* The totals must include all that happened before the request. */
	if (!cmd->progress) {
		cmd->progress = publisher->wanted = publisher->begun + 1;
		if (publisher->begun == publisher->ended)
			timer_arm(&daemon->timers, &publisher->timer, 0);
	}
	if (publisher->ended < cmd->progress)
		return COMMAND_WAITS;

	*totals =
		(struct xroce_totals){ .mailbox_overflows = counter_read(&daemon->mads.overflows) };
#define COPY(name, meaning) totals->name = counter_read(&daemon->host.counters.name);
	XROCE_DAEMON_COUNTERS(COPY)
#undef COPY
	totals->log_drops = log_queue_drops();
	for (uint32_t i = 0; i < daemon->worker_count; i++)
		totals->mailbox_overflows += counter_read(&daemon->workers[i]->mailbox.overflows);
	for (uint32_t i = 0; i < daemon->net.port_count; i++)
		totals->devices[i] = daemon->devices[i].totals;
	cmd->reply_len = min(max(size, XROCE_TOTALS_MIN_SIZE), sizeof(*totals));
	return 0;
}

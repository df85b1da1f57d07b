// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/totals.h"

#include <errno.h>

#include "observe/hw_counters.h"

/* In one pause of a worker. Each snapshot then takes two or three bpf() calls. */
#define SNAPSHOTS_MAX 128
#define EXAMINED_MAX  2048

/* The differences can be negative, when a frame that XDP had counted is taken back. */
static void add_to_totals(struct observer *observer, struct qp_entry *entry,
			  const struct xroce_qp_proto *proto, const struct xroce_qp_stats *stats)
{
	struct xroce_device_totals *totals = &observer->ports[entry->port->index].totals;

	totals->rx_packets += stats->rx_packets - entry->totalled.rx_packets;
	totals->rx_bytes += stats->rx_bytes - entry->totalled.rx_bytes;
	entry->totalled.rx_packets = stats->rx_packets;
	entry->totalled.rx_bytes = stats->rx_bytes;
#define ADD(name, meaning)                                           \
	totals->name += proto->name - entry->totalled.counters.name; \
	entry->totalled.counters.name = proto->name;
	XROCE_QP_COUNTERS(ADD)
#undef ADD
}

void totals_qp_destroyed(struct observer *observer, struct qp_entry *entry)
{
	struct xroce_qp_proto proto;
	struct xroce_qp_stats stats;

	qp_entry_describe(entry, &proto);
	qp_entry_read_stats(entry, &stats);
	add_to_totals(observer, entry, &proto, &stats);
}

void totals_invalidate(struct observer *observer)
{
	__atomic_store_n(&observer->publisher.stale, true, __ATOMIC_RELEASE);
}

void totals_leave_filter(struct observer *observer, const struct port *port,
			 const struct filter *filter)
{
	struct qp_entry *entry;

	list_for_each(entry, &observer->host->qp_list, node) {
		struct xroce_qp_stats stats;

		if (entry->port != port)
			continue;
		filter_read_stats(filter, qp_number(entry->qp), &stats);
		entry->totalled.rx_packets -= stats.rx_packets;
		entry->totalled.rx_bytes -= stats.rx_bytes;
	}
	totals_invalidate(observer);
}

static void publish_qp(struct observer *observer, struct qp_snapshot *snapshot)
{
	struct xroce_qp_stats stats;

	qp_snapshot_publish(snapshot);
	filter_read_stats(&snapshot->entry->port->filter, snapshot->proto.qpn, &stats);
	stats.rx_packets += snapshot->untallied.rx_packets;
	stats.rx_bytes += snapshot->untallied.rx_bytes;
	add_to_totals(observer, snapshot->entry, &snapshot->proto, &stats);
}

/* The next QP of the pass's worker, or NULL after moving on to the next worker. */
static struct qp_entry *next_qp(struct publisher *publisher, const struct host *host)
{
	size_t left = list_empty(&host->qp_list) ? 0 : XROCE_MAX_DEVICE_QPS - publisher->slot;
	const uint8_t *entry =
		memchr(host->qp_workers + publisher->slot, publisher->worker + 1, left);

	if (!entry) {
		publisher->worker++;
		publisher->slot = 0;
		return NULL;
	}
	publisher->slot = entry - host->qp_workers + 1;
	return host->qps[publisher->slot - 1];
}

static void publish_some(struct observer *observer)
{
	static struct qp_snapshot snapshots[SNAPSHOTS_MAX];
	struct publisher *publisher = &observer->publisher;
	struct worker *worker = observer->host->workers[publisher->worker];
	uint32_t count = 0;

	worker_pause(worker);
	for (uint32_t i = 0; i < EXAMINED_MAX && count < SNAPSHOTS_MAX; i++) {
		struct qp_entry *entry = next_qp(publisher, observer->host);

		if (!entry)
			break;
		if (publisher->every_qp || entry->totalled.seen != entry->qp->trace.seen)
			qp_entry_snapshot(entry, &snapshots[count++]);
		entry->totalled.seen = entry->qp->trace.seen;
	}
	worker_resume(worker);
	for (uint32_t i = 0; i < count; i++)
		publish_qp(observer, &snapshots[i]);
}

static void end_pass(struct observer *observer)
{
	struct publisher *publisher = &observer->publisher;

	for (uint32_t i = 0; i < observer->host->net->port_count; i++) {
		struct xroce_device_totals *totals = &observer->ports[i].totals;
		const struct port *port = observer->ports[i].port;

		totals->strays = counter_read(&port->strays);
		totals->tx_drops = counter_read(&port->tx_drops);
		totals->link_downs = port->link_downs;
		totals->rx_overruns = 0;
		for (uint32_t queue = 0; queue < port->queue_count; queue++)
			totals->rx_overruns +=
				port->queues[queue]->ops->overruns(port->queues[queue]);
	}
	hw_counters_write(observer);
	if (++publisher->ended <= publisher->wanted)
		observer->host->ops->retry_commands(observer->host);
}

static void publish(struct timer *timer)
{
	struct observer *observer = container_of(timer, struct observer, publisher.timer);
	struct publisher *publisher = &observer->publisher;
	uint64_t now = clock_now(), next = 0;

	if (publisher->begun == publisher->ended) {
		publisher->begun++;
		publisher->began_at = now;
		publisher->worker = 0;
		publisher->every_qp =
			__atomic_exchange_n(&publisher->stale, false, __ATOMIC_ACQUIRE);
	}
	do
		publish_some(observer);
	while (publisher->worker < observer->host->worker_count && clock_now() - now < SLICE_TIME);
	if (publisher->worker == observer->host->worker_count)
		end_pass(observer);
	if (publisher->ended == publisher->begun && publisher->ended >= publisher->wanted)
		next = publisher->began_at + PUBLISH_PERIOD;
	timer_arm(observer->host->timers, timer, max(next, clock_now() + SLICE_GAP));
}

void publisher_start(struct observer *observer)
{
	hw_counters_write(observer);
	timer_init(&observer->publisher.timer, publish);
	timer_arm(observer->host->timers, &observer->publisher.timer, clock_now() + PUBLISH_PERIOD);
}

/* Whether the totals include all that happened before the request. If not, they soon will. */
static bool are_current(struct observer *observer, struct command *cmd)
{
	struct publisher *publisher = &observer->publisher;

	if (!cmd->progress) {
		cmd->progress = publisher->wanted = publisher->begun + 1;
		if (publisher->begun == publisher->ended)
			timer_arm(observer->host->timers, &publisher->timer, 0);
	}
	return publisher->ended >= cmd->progress;
}

int totals_report_hw_counters(struct observer *observer, uint32_t device, struct command *cmd)
{
	if (device >= observer->host->net->port_count)
		return -ENODEV;
	if (!are_current(observer, cmd))
		return COMMAND_WAITS;
	cmd->reply_len = hw_counters_list(&observer->ports[device], cmd->reply) *
			 sizeof(struct xroce_hw_counter);
	return 0;
}

int totals_report(struct observer *observer, uint32_t size, struct command *cmd)
{
	struct xroce_totals *totals = cmd->reply;

	if (!are_current(observer, cmd))
		return COMMAND_WAITS;

	*totals = (struct xroce_totals){ 0 };
#define COPY(name, meaning) totals->name = counter_read(&observer->host->counters.name);
	XROCE_DAEMON_COUNTERS(COPY)
#undef COPY
	observer->host->ops->read_totals(observer->host, totals);
	for (uint32_t i = 0; i < observer->host->net->port_count; i++)
		totals->devices[i] = observer->ports[i].totals;
	cmd->reply_len = min(max(size, XROCE_TOTALS_MIN_SIZE), sizeof(*totals));
	return 0;
}

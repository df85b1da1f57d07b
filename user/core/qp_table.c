// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/qp_table.h"

#include <errno.h>
#include <stdio.h>

#include "base/log.h"

struct qp_entry *qp_table_find(const struct host *host, uint32_t qpn)
{
	struct qp_entry *entry = host->qps[qpn % XROCE_MAX_DEVICE_QPS];

	return entry && qp_number(entry->qp) == qpn ? entry : NULL;
}

/* Numbers go round all 24 bits, so that a late packet for a dead QP finds nobody. */
int qp_table_choose_qpn(struct host *host)
{
	uint32_t first = host->next_qpn;

	if (host->qp_count >= XROCE_MAX_DEVICE_QPS - 1) {
		log_limited("all %u QPs of this host are in use", host->qp_count);
		return -ENOMEM;
	}
	do {
		uint32_t qpn = host->next_qpn;

		host->next_qpn = qpn + 1 == XROCE_QPN_MULTICAST ? FIRST_QPN : qpn + 1;
		if (!host->qps[qpn % XROCE_MAX_DEVICE_QPS] && !host->qpn_is_offered(host, qpn))
			return qpn;
	} while (host->next_qpn != first);
	log_limited("every free QP number has been offered in a connection");
	return -ENOMEM;
}

void qp_entry_describe(const struct qp_entry *entry, struct xroce_qp_proto *proto)
{
	const struct qp_attr *attr = &entry->qp->attr;

	*proto = (struct xroce_qp_proto){
		.qpn = qp_number(entry->qp),
		.state = attr->state,
		.pid = entry->client->pid,
		.peer_qpn = attr->dest_qpn,
	};
	if (attr->path.route)
		snprintf(proto->peer, sizeof(proto->peer), "%s",
			 gid_format(&attr->path.flow.dgid).text);
#define COPY(name, meaning) proto->name = entry->qp->counters.name;
	XROCE_QP_COUNTERS(COPY)
#undef COPY
}

void qp_entry_read_stats(const struct qp_entry *entry, struct xroce_qp_stats *stats)
{
	filter_read_stats(&entry->port->filter, qp_number(entry->qp), stats);
	stats->rx_packets += entry->untallied.rx_packets;
	stats->rx_bytes += entry->untallied.rx_bytes;
	stats->icrc_errors += entry->untallied.icrc_errors;
	stats->bth_errors += entry->untallied.bth_errors;
	stats->pkey_errors += entry->untallied.pkey_errors;
	stats->source_errors += entry->untallied.source_errors;
}

void qp_entry_snapshot(struct qp_entry *entry, struct qp_snapshot *snapshot)
{
	snapshot->entry = entry;
	qp_entry_describe(entry, &snapshot->proto);
	snapshot->untallied = entry->untallied;
	if (entry->port->filter.attached)
		entry->untallied = (struct xroce_qp_stats){ 0 };
}

void qp_snapshot_publish(struct qp_snapshot *snapshot)
{
	const struct filter *filter = &snapshot->entry->port->filter;

	if (!filter->attached)
		return;
	filter_publish(filter, &snapshot->proto);
	snapshot->untallied.qpn = snapshot->proto.qpn;
	if (snapshot->untallied.rx_packets)
		filter_tally(filter, &snapshot->untallied);
	snapshot->untallied = (struct xroce_qp_stats){ 0 };
}

int qp_entry_update_filter(struct qp_entry *entry)
{
	const struct path *path = &entry->qp->attr.path;
	struct xroce_qp_filter filter = {
		.peer = path->flow.dgid,
		.service = entry->qp->config.service,
		.connected = path->route != NULL,
	};
	int err = filter_set_qp(&entry->port->filter, qp_number(entry->qp), &filter);
	struct qp_snapshot snapshot;

	if (err)
		return err;
	qp_entry_snapshot(entry, &snapshot);
	qp_snapshot_publish(&snapshot);
	return 0;
}

static void set_slot(struct host *host, uint32_t qpn, struct qp_entry *entry)
{
	uint32_t slot = qpn % XROCE_MAX_DEVICE_QPS;

	host->qps[slot] = entry;
	__atomic_store_n(&host->qp_workers[slot], entry ? entry->worker->index + 1 : 0,
			 __ATOMIC_RELAXED);
}

int qp_table_add(struct host *host, struct qp_entry *entry)
{
	int err = qp_entry_update_filter(entry);

	if (err)
		return err;
	set_slot(host, qp_number(entry->qp), entry);
	host->qp_count++;
	list_append(&host->qp_list, &entry->node);
	return 0;
}

void qp_table_remove(struct host *host, struct qp_entry *entry)
{
	if (host->qp_leaving)
		host->qp_leaving(host, entry);
	filter_remove_qp(&entry->port->filter, qp_number(entry->qp));
	set_slot(host, qp_number(entry->qp), NULL);
	host->qp_count--;
	list_remove(&entry->node);
}

void qp_table_fill_filter(struct host *host, const struct port *port)
{
	static const struct xroce_qp_filter gsi = { .service = XROCE_SERVICE_UD };
	int err = filter_set_qp(&port->filter, XROCE_QPN_GSI, &gsi);
	struct qp_entry *entry;

	host_pause(host);
	list_for_each(entry, &host->qp_list, node) {
		if (!err && entry->port == port)
			err = qp_entry_update_filter(entry);
		host_yield(host);
	}
	host_resume(host);
	if (err)
		log_line("%s: cannot tell the XDP program about every QP: %s", port->name,
			 strerror(-err));
}

struct qp_entry *qp_table_find_own(const struct worker *worker, uint32_t qpn)
{
	return qp_table_worker(worker->host, qpn) == worker ? qp_table_find(worker->host, qpn)
							    : NULL;
}

void qp_table_abort(struct host *host, const struct port *port, const char *reason)
{
	struct qp_entry *entry;

	host_pause(host);
	list_for_each(entry, &host->qp_list, node) {
		if (entry->port == port)
			qp_abort(entry->qp, reason);
		host_yield(host);
	}
	host_resume(host);
}

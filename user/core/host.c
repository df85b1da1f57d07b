// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* QP numbers, and the BPF maps' entries for each QP. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "net/route.h"
#include "ucma/ucma.h"
#include "uverbs/context.h"

/* Those below are special in InfiniBand, or on some NICs. */
#define FIRST_QPN 17

int host_init(struct host *host, const struct host_ops *ops, struct net *net, struct timers *timers)
{
	*host = (struct host){ .ops = ops, .net = net, .timers = timers, .next_qpn = FIRST_QPN };
	list_init(&host->qp_list);
	list_init(&host->groups);
	host->qps = calloc(XROCE_MAX_DEVICE_QPS, sizeof(*host->qps));
	host->qp_lanes = calloc(XROCE_MAX_DEVICE_QPS, sizeof(*host->qp_lanes));
	return host->qps && host->qp_lanes ? 0 : -ENOMEM;
}

void host_destroy(struct host *host)
{
	table_free(&host->contexts);
	free(host->qps);
	free(host->qp_lanes);
}

void host_pause(struct host *host)
{
	for (uint32_t i = 0; i < host->lane_count; i++)
		lane_request_pause(host->lanes[i]);
	for (uint32_t i = 0; i < host->lane_count; i++)
		lane_await_pause(host->lanes[i]);
}

void host_resume(struct host *host)
{
	for (uint32_t i = 0; i < host->lane_count; i++)
		lane_resume(host->lanes[i]);
}

bool host_slice_is_over(const struct host *host)
{
	return clock_now() - host->now >= SLICE_TIME;
}

void host_yield(struct host *host)
{
	if (!host_slice_is_over(host))
		return;
	host_resume(host);
	host_pause(host);
}

struct verbs_qp *host_find_qp(const struct host *host, uint32_t qpn)
{
	struct verbs_qp *qp = host->qps[qpn % XROCE_MAX_DEVICE_QPS];

	return qp && qp_number(&qp->qp) == qpn ? qp : NULL;
}

/* Numbers go round all 24 bits, so that a late packet for a dead QP finds nobody. */
int host_choose_qpn(struct host *host)
{
	uint32_t first = host->next_qpn;

	if (host->qp_count >= XROCE_MAX_DEVICE_QPS - 1) {
		log_limited("all %u QPs of this host are in use", host->qp_count);
		return -ENOMEM;
	}
	do {
		uint32_t qpn = host->next_qpn;

		host->next_qpn = qpn + 1 == XROCE_QPN_MULTICAST ? FIRST_QPN : qpn + 1;
		if (!host->qps[qpn % XROCE_MAX_DEVICE_QPS] && !ucma_qpn_is_offered(host, qpn))
			return qpn;
	} while (host->next_qpn != first);
	log_limited("every free QP number has been offered in a connection");
	return -ENOMEM;
}

void host_describe_qp(const struct verbs_qp *qp, struct xroce_qp_proto *proto)
{
	const struct qp_attr *attr = &qp->qp.attr;

	*proto = (struct xroce_qp_proto){
		.qpn = qp_number(&qp->qp),
		.state = attr->state,
		.pid = context_client(qp->ctx)->pid,
		.peer_qpn = attr->dest_qpn,
	};
	if (attr->path.route)
		snprintf(proto->peer, sizeof(proto->peer), "%s",
			 gid_format(&attr->path.flow.dgid).text);
#define COPY(name, meaning) proto->name = qp->qp.counters.name;
	XROCE_QP_COUNTERS(COPY)
#undef COPY
}

void host_read_stats(const struct verbs_qp *qp, struct xroce_qp_stats *stats)
{
	filter_read_stats(&qp->ctx->port->filter, qp_number(&qp->qp), stats);
	stats->rx_packets += qp->untallied.rx_packets;
	stats->rx_bytes += qp->untallied.rx_bytes;
}

void host_snapshot_qp(struct verbs_qp *qp, struct qp_snapshot *snapshot)
{
	snapshot->qp = qp;
	host_describe_qp(qp, &snapshot->proto);
	snapshot->untallied = qp->untallied;
	if (qp->ctx->port->filter.attached)
		qp->untallied = (struct xroce_qp_stats){ 0 };
}

void host_publish(struct qp_snapshot *snapshot)
{
	const struct filter *filter = &snapshot->qp->ctx->port->filter;

	if (!filter->attached)
		return;
	filter_publish(filter, &snapshot->proto);
	snapshot->untallied.qpn = snapshot->proto.qpn;
	if (snapshot->untallied.rx_packets)
		filter_tally(filter, &snapshot->untallied);
	snapshot->untallied = (struct xroce_qp_stats){ 0 };
}

int host_filter_qp(struct verbs_qp *qp)
{
	const struct path *path = &qp->qp.attr.path;
	struct xroce_qp_filter entry = {
		.peer = path->flow.dgid,
		.service = qp->qp.config.service,
		.connected = path->route != NULL,
	};
	int err = filter_set_qp(&qp->ctx->port->filter, qp_number(&qp->qp), &entry);
	struct qp_snapshot snapshot;

	if (err)
		return err;
	host_snapshot_qp(qp, &snapshot);
	host_publish(&snapshot);
	return 0;
}

static void set_slot(struct host *host, uint32_t qpn, struct verbs_qp *qp)
{
	uint32_t slot = qpn % XROCE_MAX_DEVICE_QPS;

	host->qps[slot] = qp;
	__atomic_store_n(&host->qp_lanes[slot], qp ? qp->ctx->lane->index + 1 : 0,
			 __ATOMIC_RELAXED);
}

int host_add_qp(struct host *host, struct verbs_qp *qp)
{
	int err = host_filter_qp(qp);

	if (err)
		return err;
	set_slot(host, qp_number(&qp->qp), qp);
	host->qp_count++;
	list_append(&host->qp_list, &qp->node);
	return 0;
}

void host_remove_qp(struct host *host, struct verbs_qp *qp)
{
	if (host->qp_leaving)
		host->qp_leaving(host, qp);
	filter_remove_qp(&qp->ctx->port->filter, qp_number(&qp->qp));
	set_slot(host, qp_number(&qp->qp), NULL);
	host->qp_count--;
	list_remove(&qp->node);
}

void host_fill_filter(struct host *host, const struct port *port)
{
	static const struct xroce_qp_filter gsi = { .service = XROCE_SERVICE_UD };
	int err = filter_set_qp(&port->filter, XROCE_QPN_GSI, &gsi);
	struct verbs_qp *qp;

	host_pause(host);
	list_for_each(qp, &host->qp_list, node) {
		if (!err && qp->ctx->port == port)
			err = host_filter_qp(qp);
		host_yield(host);
	}
	host_resume(host);
	if (err)
		log_line("%s: cannot tell the XDP program about every QP: %s", port->name,
			 strerror(-err));
}

void host_port_event(struct host *host, const struct port *port, uint32_t event)
{
	struct context *ctx;

	host_pause(host);
	table_for_each(ctx, &host->contexts) {
		if (ctx->port == port)
			event_queue_push(&ctx->async, event == IBV_EVENT_DEVICE_FATAL ? 0 : 1,
					 event);
		host_yield(host);
	}
	host_resume(host);
}

void host_port_deleted(struct host *host, const struct port *port)
{
	struct verbs_qp *qp;
	struct context *ctx;

	host_port_event(host, port, IBV_EVENT_DEVICE_FATAL);
	host_pause(host);
	list_for_each(qp, &host->qp_list, node) {
		if (qp->ctx->port == port)
			qp_abort(&qp->qp, "its network interface was deleted");
		host_yield(host);
	}
	host_resume(host);
	/* Last, so that the flushed requests raise their events first. */
	table_for_each(ctx, &host->contexts)
		if (ctx->port == port)
			channels_shut_down(context_client(ctx), port);
}

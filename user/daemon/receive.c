// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/receive.h"

#include <stdlib.h>

#include "daemon/poller.h"
#include "observe/capture_frame.h"
#include "observe/rejects.h"
#include "observe/totals.h"
#include "uverbs/mcast.h"
#include "wire/icrc.h"

/* A frame on its way in. It is a copy: its buffer is reused while a stalled thread has it. */
struct arrival {
	struct poller *poller;
	struct port *port;
	struct link_frame raw;
	struct frame frame;
};

static void deliver(struct verbs_qp *qp, const struct frame *frame, uint8_t flags)
{
	if (flags & LINK_LOCAL || frame->packet.dest_qpn == XROCE_QPN_MULTICAST) {
		qp->entry.untallied.rx_packets++;
		qp->entry.untallied.rx_bytes += packet_wire_len(&frame->packet);
	}
	qp_receive(&qp->qp, frame);
}

static void hold_back(const struct arrival *in, struct context *ctx)
{
	backlog_add(ctx, in->raw.data, in->raw.len, in->raw.flags);
	in->poller->held_back++;
}

/* Through the backlogs, so that no member waits for another's memory. */
static void dispatch_to_group(const struct arrival *in)
{
	struct poller *poller = in->poller;
	const struct group *group =
		group_find(poller->datapath->host, in->port, &in->frame.flow.dgid);
	uint64_t told = in->raw.flags & LINK_FORWARDED ? UINT64_MAX : 0;
	struct verbs_qp *qp;

	if (!group)
		return;
	poller->multicasts++;
	table_for_each(qp, &group->qps) {
		struct context *ctx = qp->ctx;
		uint64_t bit = UINT64_C(1) << ctx->worker->index;

		if (ctx->worker != &poller->worker) {
			if (!(told & bit))
				mailbox_forward(&poller_of(ctx->worker)->mailbox, &in->raw);
			told |= bit;
		} else if (ctx->backlog.last_multicast != poller->multicasts) {
			ctx->backlog.last_multicast = poller->multicasts;
			hold_back(in, ctx);
		}
	}
}

/* For frames above --icrc-xdp-max. XDP has counted them as received, so take a bad one back. */
static bool icrc_holds(const struct arrival *in)
{
	struct datapath *datapath = in->poller->datapath;
	const struct link_frame *raw = &in->raw;
	uint32_t xdp_max = datapath->options->icrc_xdp_max;
	struct xroce_qp_stats correction;

	if (!xdp_max || raw->len <= xdp_max || raw->flags ||
	    icrc_valid(in->frame.ip, in->frame.ip_len))
		return true;
	correction = (struct xroce_qp_stats){
		.qpn = in->frame.packet.dest_qpn,
		.rx_packets = -1,
		.rx_bytes = -(uint64_t)packet_wire_len(&in->frame.packet),
		.icrc_errors = 1,
	};
	filter_tally(&in->port->filter, &correction);
	totals_invalidate(datapath->host->observer);
	capture_drop(datapath->host->observer, in->port, XROCE_DROP_ICRC, raw->data, raw->len,
		     raw->len);
	rejects_explain(&in->poller->worker, in->port, XROCE_DROP_ICRC, raw->data, raw->len);
	return false;
}

static void dispatch_to_qp(const struct arrival *in)
{
	struct poller *poller = in->poller;
	uint32_t qpn = in->frame.packet.dest_qpn;
	struct worker *worker = qp_table_worker(poller->datapath->host, qpn);
	struct verbs_qp *qp = verbs_qp_of(qp_table_find_own(&poller->worker, qpn));

	if (worker && worker != &poller->worker)
		mailbox_forward(&poller_of(worker)->mailbox, &in->raw);
	else if (!qp || qp->ctx->port != in->port)
		counter_inc(&in->port->strays);
	else if (qp->ctx->memory.suspended || qp->ctx->backlog.count)
		hold_back(in, qp->ctx);
	else
		deliver(qp, &in->frame, in->raw.flags);
}

static void dispatch(const struct arrival *in)
{
	struct datapath *datapath = in->poller->datapath;

	if (!icrc_holds(in))
		return;
	if (capture_is_on(datapath->host->observer) && !in->raw.flags)
		capture_frame(datapath->host->observer, in->port, XROCE_FRAME_IN, in->raw.data,
			      in->raw.len);
	if (in->frame.packet.dest_qpn == XROCE_QPN_GSI)
		mailbox_forward(&datapath->mads, &in->raw);
	else if (in->frame.packet.dest_qpn == XROCE_QPN_MULTICAST)
		dispatch_to_group(in);
	else
		dispatch_to_qp(in);
}

/*
 * Parse a frame that is still in its queue, and finish another context's writes before taking it
 * out. If those stall, the frame is then there for the thread that takes over.
 */
static bool prepare(struct arrival *in)
{
	struct worker *worker = &in->poller->worker;
	const struct memory *pending = dma_pending(worker->engine.dma);
	const struct verbs_qp *qp;

	if (frame_parse(&in->frame, in->raw.data, in->raw.len) != FRAME_OK)
		return false;
	qp = pending ? verbs_qp_of(qp_table_find_own(worker, in->frame.packet.dest_qpn)) : NULL;
	if (qp && qp->qp.config.mem != pending)
		dma_flush(worker->engine.dma);
	return true;
}

/* After an interruption the queue may be gone. */
static uint32_t receive_from(struct arrival *in, struct link_queue *queue)
{
	struct poller *poller = in->poller;
	const struct engine *engine = &poller->worker.engine;
	uint32_t count = 0;

	queue->ops->poll(queue);
	for (; count < RX_BUDGET && !engine->interrupted && queue->ops->peek(queue, &in->raw);
	     count++) {
		bool valid = prepare(in);

		if (engine->interrupted)
			break;
		queue->ops->consume(queue);
		if (!valid)
			continue;
		if (!in->raw.flags)
			idle_note_packet(&poller->idle, &in->frame.packet);
		in->port = &poller->worker.host->net->ports[in->raw.port];
		dispatch(in);
	}
	return count;
}

uint32_t receive_frames(struct poller *poller)
{
	const struct host *host = poller->worker.host;
	struct engine *engine = &poller->worker.engine;
	struct arrival in; /* too large to zero for every batch */
	uint32_t count = 0;

	in.poller = poller;
	for (const struct port *port = host->net->ports;
	     port < host->net->ports + host->net->port_count; port++)
		for (uint32_t i = poller->worker.index;
		     i < port->queue_count && !engine->interrupted; i += host->worker_count)
			count += receive_from(&in, port->queues[i]);
	count += receive_from(&in, &poller->mailbox.queue);
	dma_flush(engine->dma);
	return count;
}

/* A stalled context's QPs cannot be detached, so the group outlives any stall in here. */
static void deliver_to_members(struct context *ctx, const struct frame *frame, uint8_t flags)
{
	const struct group *group = group_find(context_host(ctx), ctx->port, &frame->flow.dgid);
	struct verbs_qp *qp;

	if (group)
		table_for_each(qp, &group->qps)
			if (qp->ctx == ctx)
				deliver(qp, frame, flags);
}

static void deliver_held_back(struct poller *poller, struct context *ctx,
			      const struct backlog_frame *held)
{
	struct verbs_qp *qp;
	struct frame frame;

	if (frame_parse(&frame, held->data, held->len) != FRAME_OK)
		return;
	qp = verbs_qp_of(qp_table_find_own(&poller->worker, frame.packet.dest_qpn));
	if (frame.packet.dest_qpn == XROCE_QPN_MULTICAST)
		deliver_to_members(ctx, &frame, held->flags);
	else if (qp && qp->ctx == ctx)
		deliver(qp, &frame, held->flags);
	else
		counter_inc(&ctx->port->strays);
}

uint32_t receive_backlogs(struct poller *poller)
{
	struct worker *worker = &poller->worker;
	/* More than have just been added, or a backlog would last as long as its traffic. */
	uint32_t budget = poller->held_back + RX_BUDGET, count = 0;

	poller->held_back = 0;
	while (count < budget && !worker->engine.interrupted && !list_empty(&worker->backlogged)) {
		struct context *ctx = list_first(&worker->backlogged, struct context, backlog.node);
		struct backlog_frame *held;

		backlog_schedule(ctx);
		for (; count < budget && !worker->engine.interrupted && (held = backlog_take(ctx));
		     count++) {
			deliver_held_back(poller, ctx, held);
			free(held);
		}
		dma_flush(worker->engine.dma);
	}
	return count;
}

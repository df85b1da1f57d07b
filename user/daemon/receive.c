// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/receive.h"

#include <stdlib.h>

#include "daemon/daemon.h"
#include "daemon/poller.h"
#include "link/xdp/xsk.h"
#include "uverbs/mcast.h"
#include "wire/icrc.h"

/* A frame on its way in. It is a copy: its buffer is reused while a stalled thread has it. */
struct arrival {
	struct worker *worker;
	struct port *port;
	struct letter letter;
	struct frame frame;
};

static void forward(const struct arrival *in, struct mailbox *box)
{
	mailbox_put(box, in->letter.frame, in->letter.len, in->port->index,
		    in->letter.flags | LETTER_FORWARDED);
}

static void deliver(struct verbs_qp *qp, const struct frame *frame, uint8_t flags)
{
	if (flags & LETTER_LOCAL || frame->packet.dest_qpn == XROCE_QPN_MULTICAST) {
		qp->untallied.rx_packets++;
		qp->untallied.rx_bytes += packet_wire_len(&frame->packet);
	}
	qp_receive(&qp->qp, frame);
}

static void hold_back(const struct arrival *in, struct context *ctx)
{
	backlog_add(ctx, in->letter.frame, in->letter.len, in->letter.flags);
	in->worker->held_back++;
}

/* Through the backlogs, so that no member waits for another's memory. */
static void dispatch_to_group(const struct arrival *in)
{
	struct worker *worker = in->worker;
	const struct group *group =
		group_find(&worker->daemon->host, in->port, &in->frame.flow.dgid);
	uint64_t told = in->letter.flags & LETTER_FORWARDED ? UINT64_MAX : 0;
	struct verbs_qp *qp;

	if (!group)
		return;
	worker->multicasts++;
	table_for_each(qp, &group->qps) {
		struct context *ctx = qp->ctx;
		uint64_t bit = UINT64_C(1) << ctx->lane->index;

		if (ctx->lane != &worker->lane) {
			if (!(told & bit))
				forward(in, &worker_of_lane(ctx->lane)->mailbox);
			told |= bit;
		} else if (ctx->backlog.last_multicast != worker->multicasts) {
			ctx->backlog.last_multicast = worker->multicasts;
			hold_back(in, ctx);
		}
	}
}

/* For frames above --icrc-xdp-max. XDP has counted them as received, so take a bad one back. */
static bool icrc_holds(const struct arrival *in)
{
	struct daemon *daemon = in->worker->daemon;
	const struct letter *letter = &in->letter;
	uint32_t xdp_max = daemon->options->icrc_xdp_max;
	struct xroce_qp_stats correction;

	if (!xdp_max || letter->len <= xdp_max || letter->flags ||
	    icrc_valid(in->frame.ip, in->frame.ip_len))
		return true;
	correction = (struct xroce_qp_stats){
		.qpn = in->frame.packet.dest_qpn,
		.rx_packets = -1,
		.rx_bytes = -(uint64_t)packet_wire_len(&in->frame.packet),
		.icrc_errors = 1,
	};
	filter_tally(&in->port->filter, &correction);
	totals_invalidate(daemon);
	capture_drop(daemon, in->port, XROCE_DROP_ICRC, letter->frame, letter->len, letter->len);
	rejects_explain(&in->worker->lane, in->port, XROCE_DROP_ICRC, letter->frame, letter->len);
	return false;
}

static void dispatch_to_qp(const struct arrival *in)
{
	struct worker *worker = in->worker;
	uint32_t qpn = in->frame.packet.dest_qpn;
	struct lane *lane = host_find_lane(&worker->daemon->host, qpn);
	struct verbs_qp *qp = lane_find_qp(&worker->lane, qpn);

	if (lane && lane != &worker->lane)
		forward(in, &worker_of_lane(lane)->mailbox);
	else if (!qp || qp->ctx->port != in->port)
		counter_inc(&worker->daemon->devices[in->port->index].strays);
	else if (qp->ctx->memory.suspended || qp->ctx->backlog.count)
		hold_back(in, qp->ctx);
	else
		deliver(qp, &in->frame, in->letter.flags);
}

static void dispatch(const struct arrival *in)
{
	struct daemon *daemon = in->worker->daemon;

	if (!icrc_holds(in))
		return;
	if (daemon_captures(daemon) && !in->letter.flags)
		capture_frame(daemon, in->port, XROCE_FRAME_IN, in->letter.frame, in->letter.len);
	if (in->frame.packet.dest_qpn == XROCE_QPN_GSI)
		forward(in, &daemon->mads);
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
	struct lane *lane = &in->worker->lane;
	const struct memory *pending = dma_pending(lane->engine.dma);
	const struct verbs_qp *qp;

	if (frame_parse(&in->frame, in->letter.frame, in->letter.len) != FRAME_OK)
		return false;
	qp = pending ? lane_find_qp(lane, in->frame.packet.dest_qpn) : NULL;
	if (qp && qp->qp.config.mem != pending)
		dma_flush(lane->engine.dma);
	return true;
}

/* After an interruption the socket may be gone. */
static uint32_t from_socket(struct arrival *in, struct xsk *xsk)
{
	const struct engine *engine = &in->worker->lane.engine;
	uint32_t count = 0;

	if (in->worker->daemon->options->busy_poll)
		xsk_poll_driver(xsk);
	in->letter.flags = 0;
	for (; count < RX_BUDGET && (in->letter.len = xsk_peek(xsk, in->letter.frame)); count++) {
		bool valid = prepare(in);

		if (engine->interrupted)
			return count;
		xsk_consume(xsk);
		if (!valid)
			continue;
		pace_note_packet(&in->worker->pace, &in->frame.packet);
		dispatch(in);
		if (engine->interrupted)
			return count;
	}
	if (count)
		xsk_finish_receiving(xsk);
	return count;
}

static uint32_t from_mailbox(struct arrival *in, struct mailbox *box)
{
	const struct engine *engine = &in->worker->lane.engine;
	uint32_t count = 0;

	for (; count < RX_BUDGET && !engine->interrupted && mailbox_peek(box, &in->letter);
	     count++) {
		bool valid = prepare(in);

		if (engine->interrupted)
			break;
		mailbox_consume(box);
		in->port = &in->worker->daemon->net.ports[in->letter.port];
		if (valid)
			dispatch(in);
	}
	return count;
}

uint32_t receive_frames(struct worker *worker)
{
	struct daemon *daemon = worker->daemon;
	struct engine *engine = &worker->lane.engine;
	struct arrival in; /* too large to zero for every batch */
	uint32_t count = 0;

	in.worker = worker;
	for (uint32_t i = 0; i < daemon->net.port_count; i++) {
		in.port = &daemon->net.ports[i];
		for (uint32_t queue = worker->lane.index;
		     queue < in.port->xsk_count && !engine->interrupted;
		     queue += daemon->worker_count)
			count += from_socket(&in, in.port->xsks[queue]);
	}
	count += from_mailbox(&in, &worker->mailbox);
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

static void deliver_held_back(struct worker *worker, struct context *ctx,
			      const struct backlog_frame *held)
{
	struct verbs_qp *qp;
	struct frame frame;

	if (frame_parse(&frame, held->data, held->len) != FRAME_OK)
		return;
	qp = lane_find_qp(&worker->lane, frame.packet.dest_qpn);
	if (frame.packet.dest_qpn == XROCE_QPN_MULTICAST)
		deliver_to_members(ctx, &frame, held->flags);
	else if (qp && qp->ctx == ctx)
		deliver(qp, &frame, held->flags);
	else
		counter_inc(&worker->daemon->devices[ctx->port->index].strays);
}

uint32_t receive_backlogs(struct worker *worker)
{
	struct lane *lane = &worker->lane;
	/* More than have just been added, or a backlog would last as long as its traffic. */
	uint32_t budget = worker->held_back + RX_BUDGET, count = 0;

	worker->held_back = 0;
	while (count < budget && !lane->engine.interrupted && !list_empty(&lane->backlogged)) {
		struct context *ctx = list_first(&lane->backlogged, struct context, backlog.node);
		struct backlog_frame *held;

		backlog_schedule(ctx);
		for (; count < budget && !lane->engine.interrupted && (held = backlog_take(ctx));
		     count++) {
			deliver_held_back(worker, ctx, held);
			free(held);
		}
		dma_flush(lane->engine.dma);
	}
	return count;
}

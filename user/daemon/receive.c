// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/receive.h"

#include <stdlib.h>

#include "daemon/validate.h"
#include "observe/capture_frame.h"
#include "transport/responder/run.h"
#include "uverbs/mcast.h"

/* The most old frames that a pass takes from the backlogs. */
#define BACKLOG_BUDGET 128

/* Returns as qp_receive() does. */
static bool deliver(struct verbs_qp *qp, struct frame *frame, uint8_t flags)
{
	if (flags & LINK_CONGESTED)
		flow_mark_congestion(&frame->flow);
	if (flags & LINK_UNCOUNTED || frame->packet.dest_qpn == XROCE_QPN_MULTICAST) {
		qp->entry.untallied.rx_packets++;
		qp->entry.untallied.rx_bytes += packet_wire_len(&frame->packet);
	}
	return qp_receive(&qp->qp, frame);
}

/* Whether the rest of the batch has to be checked, counted, captured or dropped one by one. */
static bool needs_each_packet(const struct arrival *in)
{
	const struct host *host = in->poller->worker.host;

	return in->flags != LINK_BATCHED || validate_is_left_to_daemon(in) ||
	       (in->frame.flow.traffic_class & ECN_MASK) == ECN_CE || host->faults.on_packets ||
	       capture_is_on(host->observer);
}

/* The packet has been executed. If that has stalled, another thread has the rest of its batch. */
static void deliver_run(struct arrival *in, struct qp *qp)
{
	const struct packet *first = &in->frame.packet;
	uint32_t count;

	if (in->poller->worker.engine.interrupted || needs_each_packet(in))
		return;
	count = run_room(qp, first);
	count = count ? batch_count_run(in->batch, count) : 0;
	if (count && run_receive(qp, first, in->batch->gso_size, count)) {
		batch_skip(in->batch, count);
		in->followers = count;
	}
}

/* Its receive gets the IP header, and is complete when this returns. */
static void deliver_datagram(const struct arrival *in, struct verbs_qp *qp)
{
	uint8_t bytes[XROCE_MAX_FRAME];
	struct frame frame;

	if (frame_parse(&frame, bytes, arrival_frame(in, bytes)) == FRAME_OK)
		deliver(qp, &frame, in->flags);
}

static void hold_back(const struct arrival *in, struct context *ctx)
{
	uint8_t frame[XROCE_MAX_FRAME];

	backlog_add(ctx, frame, arrival_frame(in, frame), in->flags);
	in->poller->held_back++;
}

static void forward(const struct arrival *in, struct mailbox *to)
{
	uint8_t frame[XROCE_MAX_FRAME];

	mailbox_forward(to, frame, arrival_frame(in, frame), in->port->index,
			in->flags & LINK_UNCHECKED ? in->flags : in->flags | LINK_FORWARDED);
}

/* Through the backlogs, so that no member waits for another's memory. */
static void dispatch_to_group(const struct arrival *in)
{
	struct poller *poller = in->poller;
	const struct group *group =
		group_find(poller->datapath->host, in->port, &in->frame.flow.dgid);
	uint64_t told = in->flags & LINK_FORWARDED ? UINT64_MAX : 0;
	struct verbs_qp *qp;

	if (!group)
		return;
	poller->multicasts++;
	table_for_each(qp, &group->qps) {
		struct context *ctx = qp->ctx;
		uint64_t bit = UINT64_C(1) << ctx->worker->index;

		if (ctx->worker != &poller->worker) {
			if (!(told & bit))
				forward(in, &poller_of(ctx->worker)->mailbox);
			told |= bit;
		} else if (ctx->backlog.last_multicast != poller->multicasts) {
			ctx->backlog.last_multicast = poller->multicasts;
			hold_back(in, ctx);
		}
	}
}

/* The worker that has the packet's QP, if that is another. */
static struct worker *other_worker(const struct arrival *in)
{
	uint32_t qpn = in->frame.packet.dest_qpn;
	struct worker *worker = qp_table_worker(in->poller->worker.host, qpn);

	return qpn >= FIRST_QPN && qpn != XROCE_QPN_MULTICAST && worker != &in->poller->worker
		       ? worker
		       : NULL;
}

static void dispatch_to_qp(struct arrival *in, struct verbs_qp *qp)
{
	struct worker *other = qp ? NULL : other_worker(in);

	if (other)
		forward(in, &poller_of(other)->mailbox);
	else if (!qp)
		counter_inc(&in->port->strays);
	else if (qp->ctx->memory.suspended || qp->ctx->backlog.count)
		hold_back(in, qp->ctx);
	else if (packet_flags(&in->frame.packet) & XROCE_HAS_DETH)
		deliver_datagram(in, qp);
	else if (deliver(qp, &in->frame, in->flags))
		deliver_run(in, &qp->qp);
}

static void capture(const struct arrival *in)
{
	uint8_t frame[XROCE_MAX_FRAME];

	capture_frame(in->poller->worker.host->observer, in->port, XROCE_FRAME_IN, frame,
		      arrival_frame(in, frame));
}

static void dispatch(struct arrival *in, struct verbs_qp *qp)
{
	struct datapath *datapath = in->poller->datapath;
	/* Only a QP's own worker can check a packet against it. */
	struct worker *checker = in->flags & LINK_UNCHECKED && !qp ? other_worker(in) : NULL;

	if (checker) {
		forward(in, &poller_of(checker)->mailbox);
		return;
	}
	if (!validate(in, qp ? &qp->entry : NULL))
		return;
	if (datapath->host->faults.on_packets && !(in->flags & LINK_LOCAL) &&
	    impair_arrival(datapath->host, in->port, qp ? &qp->entry : NULL, &in->frame))
		return;
	if (capture_is_on(datapath->host->observer) && !(in->flags & (LINK_LOCAL | LINK_FORWARDED)))
		capture(in);
	if (in->frame.packet.dest_qpn == XROCE_QPN_GSI)
		forward(in, &datapath->mads);
	else if (in->frame.packet.dest_qpn == XROCE_QPN_MULTICAST)
		dispatch_to_group(in);
	else
		dispatch_to_qp(in, qp);
}

/*
 * Find a packet's QP, if it is this worker's, and finish another context's writes. Do this before
 * taking the packet: if those stall, it is then there for the thread that takes over.
 */
static struct verbs_qp *prepare(const struct arrival *in)
{
	struct worker *worker = &in->poller->worker;
	const struct memory *pending = dma_pending(worker->engine.dma);
	struct verbs_qp *qp = verbs_qp_of(qp_table_find_own(worker, in->frame.packet.dest_qpn));

	if (!qp || qp->ctx->port != in->port)
		return NULL;
	if (pending && qp->qp.config.mem != pending)
		dma_flush(worker->engine.dma);
	return qp;
}

static bool is_short_and_wants_ack(const struct packet *pkt)
{
	uint32_t flags = packet_flags(pkt);

	return pkt->ack_req && flags & (XROCE_IS_SEND | XROCE_IS_WRITE) &&
	       (flags & XROCE_IS_ONLY) == XROCE_IS_ONLY;
}

/*
 * Adds any run that follows the packet to *count. Returns true if the packet was a whole message
 * whose sender is waiting for an ACK.
 */
static bool receive_packet(struct poller *poller, struct inbox *inbox, uint32_t *count)
{
	struct arrival in;
	struct verbs_qp *qp;

	in.poller = poller;
	in.port = &poller->worker.host->net->ports[inbox->frame->port];
	in.flags = inbox->frame->flags;
	in.batch = &inbox->batch;
	in.followers = 0;
	if (inbox->verdict != FRAME_OK) {
		inbox_take(inbox);
		if (in.flags & LINK_UNCHECKED)
			validate_refuse_frame(&in, inbox->frames.data + inbox->frame->offset,
					      inbox->frame->len);
		return false;
	}
	in.flags |= batch_is_single(in.batch) ? 0 : LINK_BATCHED;
	in.verdict = batch_parse(in.batch, &in.frame);
	qp = prepare(&in);
	if (poller->worker.engine.interrupted)
		return false;
	inbox_take(inbox);
	dispatch(&in, qp);
	*count += in.followers;
	return in.verdict == FRAME_OK && is_short_and_wants_ack(&in.frame.packet);
}

/*
 * Each message costs a write of its own. With may_stop, those behind one that wants an ACK are left
 * for the next pass, so that the peer prepares more while they are written.
 */
static uint32_t receive_inbox(struct poller *poller, struct inbox *inbox, bool may_stop)
{
	struct engine *engine = &poller->worker.engine;
	uint32_t count = 0;

	while (!engine->interrupted && inbox_peek(inbox)) {
		count++;
		if (receive_packet(poller, inbox, &count) && may_stop)
			break;
	}
	dma_flush(engine->dma);
	return count;
}

/*
 * A pass takes in as many packets as it may send, or requests would queue up behind the answers to
 * earlier ones. After an interruption the queue may be gone.
 */
static uint32_t receive_from(struct poller *poller, struct link_queue *queue, bool may_stop,
			     bool *drained)
{
	uint32_t count = 0;
	bool is_empty = false;

	while (!is_empty && count < BURST_PACKETS && !poller->worker.engine.interrupted &&
	       !inbox_peek(poller->inbox)) {
		is_empty = inbox_fill(poller->inbox, queue);
		if (!inbox_peek(poller->inbox))
			break;
		count += receive_inbox(poller, poller->inbox, may_stop);
	}
	*drained &= is_empty;
	return count;
}

uint32_t receive_frames(struct poller *poller, bool *drained)
{
	const struct host *host = poller->worker.host;
	/* What the last pass has left, or this thread has inherited. */
	uint32_t count = receive_inbox(poller, poller->inbox, false);
	/* Not twice in a row, or the later queues would never be read. */
	bool may_stop = !count;

	*drained = true;
	for (const struct port *port = host->net->ports;
	     port < host->net->ports + host->net->port_count; port++)
		for (uint32_t i = poller->worker.index; i < port->queue_count;
		     i += host->worker_count)
			count += receive_from(poller, port->queues[i], may_stop, drained);
	count += receive_from(poller, &poller->mailbox.queue, false, drained);
	*drained = *drained && !poller->worker.engine.interrupted && !inbox_peek(poller->inbox);
	return count;
}

uint32_t receive_looped(struct poller *poller)
{
	struct engine *engine = &poller->worker.engine;
	struct outbox *looped = &poller->sender.looped;
	const struct link_burst *burst;
	uint32_t count = 0;

	/* Earlier packets of the same QPs may be in the mailbox. */
	for (; !engine->interrupted && mailbox_is_empty(&poller->mailbox) &&
	       (burst = outbox_peek(looped));
	     count++) {
		struct arrival in = {
			.poller = poller,
			.port = &poller->worker.host->net->ports[burst->port],
			.flags = LINK_LOCAL | LINK_UNCOUNTED,
			.frame = { .flow = burst->flow, .packet = *burst->packets },
			.header = burst->header,
		};
		struct verbs_qp *qp = prepare(&in);

		if (engine->interrupted)
			break;
		outbox_take(looped);
		dispatch_to_qp(&in, qp);
	}
	dma_flush(engine->dma);
	transmit_flush(&poller->sender);
	return count;
}

/* A stalled context's QPs cannot be detached, so the group outlives any stall in here. */
static void deliver_to_members(struct context *ctx, struct frame *frame, uint8_t flags)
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
	uint32_t budget = poller->held_back + BACKLOG_BUDGET, count = 0;

	poller->held_back = 0;
	while (count < budget && !worker->engine.interrupted && !list_empty(&worker->backlogged)) {
		struct context *ctx = list_first(&worker->backlogged, struct context, backlog.node);
		struct backlog_frame *held;
		struct list delivered; /* pending writes refer to these */

		list_init(&delivered);
		backlog_schedule(ctx);
		for (; count < budget && !worker->engine.interrupted && (held = backlog_take(ctx));
		     count++) {
			deliver_held_back(poller, ctx, held);
			list_append(&delivered, &held->node);
		}
		dma_flush(worker->engine.dma);
		list_for_each_safe(held, &delivered, node)
			free(held);
	}
	return count;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/requester.h"

#include "transport/requester/permit.h"
#include "transport/requester/recovery.h"
#include "transport/requester/run.h"
#include "transport/requester/segment.h"
#include "transport/requester/sendq.h"
#include "transport/requester/timeout.h"
#include "transport/requester/unreliable.h"
#include "transport/responder/reply.h"
#include "transport/soft_roce.h"

/* Count a retransmission by its cause, or note that there are none left to make. */
static void note_packet(struct qp *qp)
{
	struct requester *req = &qp->req;

	if (req->psn < req->max_psn && requester_in_rnr(req))
		qp->counters.rnr_retransmissions++;
	else if (req->psn < req->max_psn)
		qp->counters.retransmissions++;
	else if (requester_in_rnr(req))
		requester_event(req, REQ_EV_CAUGHT_UP);
}

/* A program that signals only now and then is waiting for that completion to post more. */
static bool ends_unsignalled_run(const struct qp *qp, const struct send_wqe *wqe)
{
	const struct requester *req = &qp->req;

	return wqe->flags & IBV_SEND_SIGNALED && req->psn + 1 == wqe->psn + wqe->packets &&
	       req->next != req->head && !(sq_at(qp, req->next - 1)->flags & IBV_SEND_SIGNALED);
}

/*
 * Every ACK costs both hosts a frame and a wake-up, so ask for one only at the end of a burst, and
 * in mid-burst after half a window, so that the ACK arrives before the window is full.
 */
static uint32_t send_burst(struct qp *qp, struct quota *quota)
{
	struct requester *req = &qp->req;
	struct send_wqe *wqe = permit_packet(qp);
	uint32_t sent = 0;

	while (wqe && !quota_is_spent(quota)) {
		uint64_t psn = req->psn;
		uint32_t open = qp->cc.window.size - requester_in_flight(req);
		uint32_t room = min(quota_room(quota, qp, wqe->length), open);
		bool awaits_response = wqe_awaits_response(wqe);
		bool is_awaited = ends_unsignalled_run(qp, wqe);
		const struct send_wqe *current = wqe;
		struct packet pkt;
		uint32_t used = segment_build(qp, req->next, psn, room, &pkt);

		if (!used)
			break;
		note_packet(qp);
		sq_advance(qp, wqe, used);
		req->reads_in_flight += awaits_response;
		sent += used;
		/* A READ counts as what it asks for, which the same budget has to cover. */
		quota_spend(quota, used, pkt.opcode == XROCE_READ_REQUEST ? pkt.dma_len : pkt.len);
		wqe = permit_packet(qp);

		pkt.ack_req = !wqe || quota_is_spent(quota) || awaits_response || is_awaited ||
			      ++req->since_ack_req >= qp->cc.window.size / 2;
		if (pkt.ack_req)
			req->since_ack_req = 0;
		recovery_on_send(qp, psn, pkt.ack_req);
		burst_add(qp, &pkt);
		if (soft_roce_needs_copy(&pkt, qp->peer_migreq, false) && !quota_is_spent(quota)) {
			pkt.lacks_migreq = true;
			quota_spend(quota, 1, 0);
			burst_add(qp, &pkt);
		}
		/* So that the link can send these while the rest are being built. */
		if (is_awaited)
			burst_transmit(qp);
		if (!pkt.ack_req) {
			sent += run_send(qp, current, &pkt, quota);
			wqe = sq_at(qp, req->next);
		}
	}
	burst_transmit(qp);
	return sent;
}

static void resend_one(struct qp *qp, uint32_t index, uint64_t psn)
{
	struct engine *engine = qp->config.engine;
	struct packet pkt;

	if (!segment_build(qp, index, psn, 1, &pkt))
		return;
	pkt.ack_req = true;
	qp->counters.probes++;
	qp_transmit(qp, &qp->attr.path, &pkt);
	/* The rest of the probe needs room too. */
	if (soft_roce_needs_copy(&pkt, qp->peer_migreq, true) &&
	    engine->ops->room(engine, qp) > 1) {
		pkt.lacks_migreq = true;
		qp_transmit(qp, &qp->attr.path, &pkt);
	}
}

/*
 * Silence may mean a lost last packet, ACK, NAK or retransmission, or only a slow peer. Resending
 * the oldest packet and then the newest draws the right ACK or NAK in every case, and costs two
 * duplicates if nothing was lost.
 */
static uint32_t send_probe(struct qp *qp, uint32_t room)
{
	struct requester *req = &qp->req;
	uint32_t newest = req->next;
	uint64_t psn = req->psn - 1;
	const struct send_wqe *wqe;

	while (newest == req->tail || sq_at(qp, newest)->psn > psn)
		newest--;
	wqe = sq_at(qp, newest);
	if (wqe->opcode == IBV_WR_RDMA_READ)
		psn -= (psn - wqe->psn) % req->read_packets;

	resend_one(qp, req->head, req->unacked);
	if (psn > req->unacked && room > 1)
		resend_one(qp, newest, psn);
	timeout_on_probe(qp);
	return 2;
}

/* Local operations and failed requests end without any packet arriving. */
static void finish_turn(struct qp *qp)
{
	uint32_t head = qp->req.head;

	sq_retire(qp);
	if (!requester_has_failed(&qp->req) && qp->req.head != head)
		requester_schedule(qp);
}

static uint32_t send_quota(struct qp *qp, struct quota *quota)
{
	struct engine *engine = qp->config.engine;
	struct requester *req = &qp->req;
	uint32_t room, sent;

	/* This may send a delayed ACK, which takes room. */
	reply_note_request(qp);
	room = engine->ops->room(engine, qp);
	quota->packets = min(quota->packets, room);

	sent = send_burst(qp, quota);
	if (!permit_is_exempt(qp))
		congestion_on_send(&qp->cc, sent, requester_in_flight(req));
	if (!room || (sent && (quota_is_spent(quota) || req->next == req->tail)))
		requester_schedule(qp);
	return sent;
}

static uint32_t send_requests(struct qp *qp, uint32_t room, bool queued)
{
	struct quota quota;

	switch (permit_turn(qp, room, queued, &quota)) {
	case PERMIT_SEND:
		return send_quota(qp, &quota);
	case PERMIT_QUEUE:
		list_append(&qp->cc.peer->waiting, &qp->req.node);
		peer_schedule(qp->config.engine, qp->cc.peer);
		break;
	case PERMIT_BLOCKED:
	case PERMIT_PACED:
		break;
	}
	return 0;
}

uint32_t requester_turn(struct qp *qp, uint32_t room)
{
	uint32_t sent;

	sq_fetch(qp);
	if (qp->config.service != XROCE_SERVICE_RC)
		return unreliable_turn(qp, room);
	if (qp->req.probe.due) {
		sent = send_probe(qp, room);
		requester_schedule(qp);
	} else {
		sent = send_requests(qp, room, false);
	}
	finish_turn(qp);
	return sent;
}

uint32_t requester_resume(struct qp *qp, uint32_t room)
{
	uint32_t sent;

	/* A doorbell that rang during the wait found the QP already on a list. */
	requester_schedule(qp);
	sent = send_requests(qp, room, true);
	finish_turn(qp);
	return sent;
}

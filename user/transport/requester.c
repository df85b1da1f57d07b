// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Sending requests on RC: what the window, the peer's credits and the shared budget allow. */
#include "transport/internal.h"

void requester_charge(struct qp *qp, uint32_t packets)
{
	struct engine *engine = qp->config.engine;

	if (!qp->peer)
		return;
	engine->in_flight += packets - qp->req.charged;
	qp->peer->in_flight += packets - qp->req.charged;
	if (!packets)
		list_remove(&qp->req.charged_node);
	else if (!qp->req.charged)
		list_append(&engine->charged, &qp->req.charged_node);
	qp->req.charged = packets;
	peer_schedule(engine, qp->peer);
}

/* The peer may have no receive for this request. Its first packet goes alone, to find out. */
static bool beyond_credits(const struct requester *req, const struct send_wqe *wqe)
{
	return req->has_credits && wqe_uses_receive(wqe) && req->unacked <= wqe->psn &&
	       (int32_t)(wqe->receives_before - req->credit_limit) >= 0;
}

/* After an empty WRITE or READ, Soft-RoCE fails the QP if an earlier READ comes again. */
static bool spoils_reads(const struct send_wqe *wqe)
{
	return !wqe->length && (wqe_is_write(wqe) || wqe->opcode == IBV_WR_RDMA_READ);
}

/* The request that a packet may be sent from now, or NULL. */
static struct send_wqe *sendable(struct qp *qp)
{
	struct requester *req = &qp->req;
	uint64_t in_flight = req->psn - req->unacked;
	struct send_wqe *wqe = sq_next(qp);

	if (!wqe || in_flight >= req->window.size || qp_now(qp) < req->rnr_until)
		return NULL;
	if (in_flight && (req->cautious || beyond_credits(req, wqe)))
		return NULL;
	if (req->reads_in_flight && spoils_reads(wqe))
		return NULL;
	/* Like hardware, take a limit of 0 to mean 1. */
	if (wqe_awaits_response(wqe) && req->reads_in_flight >= max(qp->attr.max_rd_atomic, 1))
		return NULL;
	return wqe;
}

static void count_resend(struct qp *qp)
{
	if (qp->req.psn >= qp->req.max_psn)
		qp->req.after_rnr = false;
	else if (qp->req.after_rnr)
		qp->counters.rnr_retransmissions++;
	else
		qp->counters.retransmissions++;
}

/* A program that signals only now and then is waiting for that completion to post more. */
static bool ends_quiet_run(const struct qp *qp, const struct send_wqe *wqe)
{
	const struct requester *req = &qp->req;

	return wqe->flags & IBV_SEND_SIGNALED && req->psn + 1 == wqe->psn + wqe->packets &&
	       req->next != req->head && !(sq_at(qp, req->next - 1)->flags & IBV_SEND_SIGNALED);
}

/*
 * Every ACK costs both hosts a frame and a wake-up, so ask for one only at the end of a burst, and
 * in mid-burst when the window is so small that it would otherwise run dry.
 */
static uint32_t send_burst(struct qp *qp, struct quota *quota)
{
	struct requester *req = &qp->req;
	struct send_wqe *wqe = sendable(qp);
	uint32_t sent = 0;

	while (wqe && !quota_is_spent(quota)) {
		uint64_t psn = req->psn;
		uint32_t open = req->window.size - (psn - req->unacked);
		uint32_t room = min(quota_room(quota, qp, wqe->length), open);
		bool awaits_response = wqe_awaits_response(wqe);
		bool urgent = awaits_response || ends_quiet_run(qp, wqe);
		struct packet pkt;
		uint32_t used = segment_build(qp, req->next, psn, room, &pkt);

		if (!used)
			break;
		count_resend(qp);
		sq_advance(qp, wqe, used);
		req->reads_in_flight += awaits_response;
		sent += used;
		/* A READ counts as what it asks for, which the same budget has to cover. */
		quota_spend(quota, used, pkt.opcode == XROCE_READ_REQUEST ? pkt.dma_len : pkt.len);
		wqe = sendable(qp);

		pkt.ack_req = !wqe || quota_is_spent(quota) || urgent ||
			      ++req->since_ack_req >= req->window.size / 2;
		if (pkt.ack_req)
			req->since_ack_req = 0;
		retry_sent(qp, psn, pkt.ack_req);
		qp_transmit(qp, &qp->attr.path, &pkt);
	}
	return sent;
}

static void resend_one(struct qp *qp, uint32_t index, uint64_t psn)
{
	struct packet pkt;

	if (!segment_build(qp, index, psn, 1, &pkt))
		return;
	pkt.ack_req = true;
	qp->counters.probes++;
	qp_transmit(qp, &qp->attr.path, &pkt);
}

/*
 * Silence may mean a lost last packet, ACK, NAK or retransmission, or only a slow peer. Resending
 * the oldest packet and then the newest draws the right ACK or NAK in every case, and costs two
 * duplicates if nothing was lost.
 */
static uint32_t probe(struct qp *qp, uint32_t room)
{
	struct requester *req = &qp->req;
	uint32_t newest = req->next;
	uint64_t psn = req->psn - 1;
	const struct send_wqe *wqe;

	while (newest == req->tail || sq_at(qp, newest)->psn > psn)
		newest--;
	wqe = sq_at(qp, newest);
	if (wqe->opcode == IBV_WR_RDMA_READ)
		psn -= (psn - wqe->psn) % READ_REQUEST_PACKETS;

	resend_one(qp, req->head, req->unacked);
	if (psn > req->unacked && room > 1)
		resend_one(qp, newest, psn);
	retry_probed(qp);
	return 2;
}

/* Local operations and failed requests end without any packet arriving. */
static void finish_turn(struct qp *qp)
{
	uint32_t head = qp->req.head;

	sq_retire(qp);
	if (qp_can_send(qp) && qp->req.head != head)
		requester_schedule(qp);
}

/*
 * The one packet that a QP sends into silence is a probe in all but name. Were it to wait and be
 * charged, many QPs to a dead peer would take turns to time out.
 */
static bool is_sounding(const struct qp *qp)
{
	return qp->req.cautious && !qp->req.after_rnr;
}

static uint32_t send_paced(struct qp *qp, uint32_t room)
{
	struct engine *engine = qp->config.engine;
	struct quota quota = qp_quota(qp, HALF_REQUESTER, room);
	uint32_t sent = 0;

	if (!quota_is_spent(&quota)) {
		reply_note_request(qp);
		/* That may have sent an ACK. */
		room = engine->ops->room(engine, qp);
		quota.packets = min(quota.packets, room);
		sent = send_burst(qp, &quota);
		if (!is_sounding(qp))
			requester_charge(
				qp, min(qp->req.charged + sent, qp->req.psn - qp->req.unacked));
	}
	if (sent)
		qp->config.engine->ran_dry = qp->req.next == qp->req.tail;
	if (!room || (sent && (quota_is_spent(&quota) || qp->req.next == qp->req.tail)))
		requester_schedule(qp);
	finish_turn(qp);
	return sent;
}

uint32_t requester_resume(struct qp *qp, uint32_t room)
{
	/* A doorbell that rang during the wait found the QP already on a list. */
	requester_schedule(qp);
	return send_paced(qp, room);
}

/* The peer's window does not stop a QP that has filled it alone: that one has its own. */
static bool must_wait(const struct qp *qp)
{
	const struct engine *engine = qp->config.engine;
	const struct peer *peer = qp->peer;

	return !engine_has_budget(engine) || !list_empty(&engine->starved) ||
	       !list_empty(&peer->waiting) ||
	       (!peer_is_open(peer) && peer->in_flight != qp->req.charged);
}

uint32_t requester_turn(struct qp *qp, uint32_t room)
{
	uint32_t sent = 0;

	if (qp->req.probe_due) {
		sent = probe(qp, room);
		requester_schedule(qp);
	} else if (sendable(qp)) {
		if (is_sounding(qp) || !must_wait(qp))
			return send_paced(qp, room);
		list_append(&qp->peer->waiting, &qp->req.node);
		peer_schedule(qp->config.engine, qp->peer);
	}
	finish_turn(qp);
	return sent;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/completer.h"

#include <inttypes.h>

#include "transport/psn.h"
#include "transport/report.h"
#include "transport/requester/recovery.h"
#include "transport/requester/segment.h"
#include "transport/requester/sendq.h"
#include "transport/scatter.h"
#include "transport/turn.h"

static struct send_wqe *oldest(const struct qp *qp)
{
	return sq_at(qp, qp->req.head);
}

static void advance(struct qp *qp, uint64_t to)
{
	struct requester *req = &qp->req;

	req->unacked = to;
	/* After going back, the ACKs for the first attempt may still overtake the second. */
	req->psn = max(req->psn, to);
	sq_retire(qp);
}

/* psn, or where an earlier request begins that only its response can acknowledge. */
static uint64_t ack_limit(const struct qp *qp, uint64_t psn)
{
	const struct requester *req = &qp->req;

	for (uint32_t i = req->head; i != req->begun && sq_at(qp, i)->psn < psn; i++)
		if (wqe_awaits_response(sq_at(qp, i)))
			return sq_at(qp, i)->psn;
	return psn;
}

/*
 * Everything before psn has been executed. Returns false if that skips a READ or atomic request,
 * whose response must then have been lost, or if a request has failed.
 */
static bool acknowledge(struct qp *qp, uint64_t psn)
{
	struct requester *req = &qp->req;
	uint64_t from = req->unacked, to = ack_limit(qp, psn);

	if (to > from && !requester_has_failed(req))
		advance(qp, to);
	if (requester_has_failed(req))
		return false;
	if (req->unacked != from)
		recovery_on_ack(qp, req->unacked - from);
	return req->unacked >= psn;
}

static void response_missing(struct qp *qp)
{
	qp->counters.out_of_sequence++;
	if (!requester_has_failed(&qp->req))
		recovery_on_implied_nak(qp);
}

static void note_credits(struct qp *qp, uint8_t syndrome)
{
	struct requester *req = &qp->req;
	uint32_t code = syndrome & XROCE_AETH_CODE_MASK;
	/* 0, 1, 2, 3, 4, 6, 8, 12, ...: doubling with every second code. */
	uint32_t credits = code < 2 ? code : (2 + code % 2) << (code / 2 - 1);

	req->has_credits = code != XROCE_AETH_NO_CREDITS;
	req->credit_limit = credits + (req->head != req->tail ? oldest(qp)->receives_before
							      : req->receives_posted);
	requester_schedule(qp);
}

static void refused_as_invalid(struct qp *qp, struct send_wqe *wqe)
{
	if (wqe_is_on_one_word(wqe) && wqe->remote.addr % ATOMIC_SIZE)
		wqe_fail(qp, wqe, IBV_WC_REM_INV_REQ_ERR,
			 "the peer calls it invalid: its address, 0x%" PRIx64
			 ", is not aligned to 8 bytes",
			 wqe->remote.addr);
	else if (wqe->opcode == WR_FLUSH)
		wqe_fail(
			qp, wqe, IBV_WC_REM_INV_REQ_ERR,
			"the peer calls it invalid: its device has no FLUSH, or its QP lacks the access flag");
	else
		wqe_fail(
			qp, wqe, IBV_WC_REM_INV_REQ_ERR,
			"the peer calls it invalid: its receive is too short, its QP lacks the access flag, or its path MTU is not %u",
			qp->attr.mtu);
}

static void refused(struct qp *qp, uint64_t psn, uint8_t code)
{
	uint32_t index = qp->req.head;
	struct send_wqe *wqe;

	/* Responses that are still missing will never come, so those requests are flushed. */
	while (sq_at(qp, index)->psn + sq_at(qp, index)->packets <= psn)
		index++;
	wqe = sq_at(qp, index);

	if (code == XROCE_NAK_REMOTE_ACCESS && wqe_is_send(wqe))
		wqe_fail(qp, wqe, IBV_WC_REM_ACCESS_ERR, "the peer cannot invalidate R_Key 0x%08x",
			 wqe->immediate);
	else if (code == XROCE_NAK_REMOTE_ACCESS)
		wqe_fail(qp, wqe, IBV_WC_REM_ACCESS_ERR,
			 "the peer refused R_Key 0x%08x for %u bytes at 0x%" PRIx64
			 ": the key is stale, out of range or lacks access%s",
			 wqe->remote.rkey, wqe->length, wqe->remote.addr,
			 known_cause_of_bad_rkey(wqe->remote.rkey, wqe->remote.addr, wqe->length));
	else if (code == XROCE_NAK_INVALID_REQUEST)
		refused_as_invalid(qp, wqe);
	else if (code == XROCE_NAK_REMOTE_OPERATION)
		wqe_fail(qp, wqe, IBV_WC_REM_OP_ERR, "the peer could not carry it out, as when %s",
			 wqe->opcode == WR_FLUSH ? "its storage fails"
						 : "a receive has a bad L_Key");
	else
		wqe_fail(qp, wqe, IBV_WC_BAD_RESP_ERR, "the peer sent the unknown NAK code %u",
			 code);
	requester_fail(&qp->req, wqe->status);
}

static void receive_nak(struct qp *qp, uint64_t psn, uint8_t syndrome)
{
	uint8_t code = syndrome & XROCE_AETH_CODE_MASK;
	bool rnr = (syndrome & XROCE_AETH_KIND_MASK) == XROCE_AETH_RNR_NAK;
	bool in_order = acknowledge(qp, psn);

	if (requester_has_failed(&qp->req))
		return;
	if (!rnr && code != XROCE_NAK_SEQUENCE)
		refused(qp, psn, code);
	else if (!in_order)
		response_missing(qp);
	else if (rnr)
		recovery_on_rnr_nak(qp, code);
	else
		recovery_on_sequence_nak(qp);
}

static bool response_fits(const struct qp *qp, const struct send_wqe *wqe, const struct packet *pkt,
			  uint32_t offset)
{
	if (wqe_is_atomic(wqe) || pkt->opcode == XROCE_ATOMIC_ACKNOWLEDGE)
		return wqe_is_atomic(wqe) && pkt->opcode == XROCE_ATOMIC_ACKNOWLEDGE;
	if (wqe->opcode == IBV_WR_ATOMIC_WRITE || wqe->opcode == WR_FLUSH)
		return !pkt->len;
	/* First or Middle depends on where a request was resumed, so only the length is checked. */
	return wqe->opcode == IBV_WR_RDMA_READ &&
	       pkt->len == min(qp->attr.mtu, wqe->length - offset);
}

static void place_response(struct qp *qp, struct send_wqe *wqe, const struct packet *pkt,
			   uint32_t nth)
{
	struct scatter to = { wqe->sge, wqe->num_sge, qp->config.keys.pd, &qp->req.stream };
	uint32_t offset = nth * qp->attr.mtu, lkey;
	enum xroce_key_fault fault;

	if (!response_fits(qp, wqe, pkt, offset)) {
		wqe_fail(qp, wqe, IBV_WC_BAD_RESP_ERR,
			 "the peer answered with a %s of %u bytes; is its path MTU also %u?",
			 opcode_format(pkt->opcode).text, pkt->len, qp->attr.mtu);
		return;
	}
	if (wqe_is_atomic(wqe))
		fault = scatter_write(qp, &to, 0, (const uint8_t *)&pkt->original, ATOMIC_SIZE,
				      true, &lkey);
	else
		fault = scatter_write(qp, &to, offset, pkt->payload, pkt->len,
				      nth == wqe->packets - 1, &lkey);

	if (fault)
		wqe_fail(qp, wqe, IBV_WC_LOC_PROT_ERR, "L_Key 0x%08x %s", lkey,
			 key_fault_text(fault));
	else if (qp->req.stream.failed)
		wqe_fail(qp, wqe, IBV_WC_LOC_PROT_ERR,
			 "its buffer is registered, but unmapped or protected");
}

static void receive_response(struct qp *qp, uint64_t psn, const struct packet *pkt)
{
	struct requester *req = &qp->req;
	struct send_wqe *wqe = oldest(qp);
	uint32_t nth = psn - wqe->psn;
	bool ends_request = nth == wqe->packets - 1 || (nth + 1) % req->read_packets == 0;

	place_response(qp, wqe, pkt, nth);
	if (ends_request && psn < req->psn)
		req->reads_in_flight--;
	advance(qp, psn + 1);
	if (!requester_has_failed(req))
		recovery_on_ack(qp, 1);
}

void completer_receive(struct qp *qp, const struct packet *pkt)
{
	struct requester *req = &qp->req;
	uint64_t psn = req->unacked + psn_distance(pkt->psn, req->unacked);
	uint8_t kind = pkt->syndrome & XROCE_AETH_KIND_MASK;
	bool is_ack = pkt->opcode == XROCE_ACKNOWLEDGE;

	if (!qp_can_send(qp)) {
		qp->counters.rx_discards++;
		return;
	}
	if (is_ack && kind == XROCE_AETH_RNR_NAK)
		qp->counters.rnr_naks_received++;
	else if (is_ack && kind != XROCE_AETH_ACK)
		qp->counters.naks_received++;

	if (psn >= req->max_psn) {
		/* A repeat of the latest ACK is how a peer announces new credits. */
		if (is_ack && kind == XROCE_AETH_ACK && psn_distance(req->unacked, pkt->psn) == 1)
			note_credits(qp, pkt->syndrome);
		else if (is_ack && kind != XROCE_AETH_RNR_NAK && req->max_psn != req->unacked &&
			 req->unacked == qp->attr.sq_psn)
			qp_remark(qp, "PSN mismatch: the peer expects %u, but sq_psn is %u",
				  psn_add(pkt->psn, kind == XROCE_AETH_ACK), qp->attr.sq_psn);
		else if (!is_ack && psn_before(pkt->psn, req->unacked))
			timeout_on_duplicate_response(qp);
		qp->counters.duplicates += !is_ack;
		return;
	}
	if (is_ack && kind != XROCE_AETH_ACK) {
		receive_nak(qp, psn, pkt->syndrome);
		return;
	}
	if (!acknowledge(qp, psn + is_ack)) {
		response_missing(qp);
		return;
	}
	if (!is_ack)
		receive_response(qp, psn, pkt);
	if (!requester_has_failed(req) && packet_flags(pkt) & XROCE_HAS_AETH)
		note_credits(qp, pkt->syndrome);
}

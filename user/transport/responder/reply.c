// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/responder/reply.h"

#include "transport/psn.h"
#include "transport/responder/execute.h"
#include "transport/soft_roce.h"
#include "transport/turn.h"

/* Credits would mean looking at the receive queue for every ACK; RNR NAKs do the same job. */
#define SYNDROME_ACK	  (XROCE_AETH_ACK | XROCE_AETH_NO_CREDITS)
#define CNP_GAP		  (50 * USEC)
#define CNP_TRAFFIC_CLASS (48 << 2 | ECN_ECT0)
/* If their pages are slow, the peer's timer runs until all have been read. */
#define READS_PER_CALL 4

/*
 * An ACK sent by itself wakes the peer's daemon, which then holds up the reply that follows. So
 * while a QP keeps answering messages at once, its ACKs wait ACK_DELAY to leave with the answer.
 * An ACK that waits the whole time turns this off for a number of quick answers. That number
 * doubles if it happens again soon, as when each side waits for its completion before it answers.
 */
#define PINGPONG_MAX 16
#define PENALTY_MIN  16
#define PENALTY_MAX  4096

static void queue_reply(struct qp *qp, uint8_t syndrome, uint32_t psn, uint64_t at)
{
	struct responder *resp = &qp->resp;

	resp->reply_due = true;
	resp->reply_syndrome = syndrome;
	resp->reply_psn = psn;
	resp->reply_at = at;
	if (at)
		qp_wake_by(qp, at);
	else
		responder_schedule(qp);
}

void reply_ack(struct qp *qp, uint32_t psn, bool may_wait)
{
	struct responder *resp = &qp->resp;
	bool wait = may_wait && resp->pingpong > 0 && !resp->reply_due &&
		    psn == psn_add(resp->acked_psn, 1);

	resp->last_message = may_wait ? qp_now(qp) : 0;
	queue_reply(qp, SYNDROME_ACK, psn, wait ? qp_now(qp) + ACK_DELAY : 0);
}

void reply_nak(struct qp *qp, uint8_t syndrome, uint32_t psn)
{
	qp->resp.nak_sent = true;
	qp->resp.furthest_psn = psn;
	queue_reply(qp, syndrome, psn, 0);
}

void reply_fatal(struct qp *qp, enum outcome outcome, uint32_t psn)
{
	qp->resp.fatal_nak = true;
	reply_nak(qp, XROCE_AETH_NAK | outcome, psn);
}

void reply_respond(struct qp *qp, struct read_resource *res, const struct packet *request)
{
	qp->resp.responses_due += !res->packets_left;
	res->first = true;
	res->next_psn = request->psn;
	res->packets_left = 1;
	if (res->opcode == XROCE_READ_REQUEST) {
		res->va = request->va;
		res->rkey = request->rkey;
		res->bytes_left = request->dma_len;
		res->packets_left = packets_for(request->dma_len, qp->attr.mtu);
	}
	responder_schedule(qp);
}

static void send_reply(struct qp *qp)
{
	struct responder *resp = &qp->resp;
	struct packet pkt = {
		.opcode = XROCE_ACKNOWLEDGE,
		.dest_qpn = qp->attr.dest_qpn,
		.psn = resp->reply_psn,
		.syndrome = resp->reply_syndrome,
		.msn = resp->msn,
	};
	uint8_t kind = pkt.syndrome & XROCE_AETH_KIND_MASK;

	qp->counters.naks_sent += kind == XROCE_AETH_NAK;
	qp->counters.rnr_naks_sent += kind == XROCE_AETH_RNR_NAK;
	resp->reply_due = false;
	resp->acked_psn = pkt.psn;
	qp_transmit(qp, &qp->attr.path, &pkt);
}

void reply_release(struct qp *qp)
{
	if (qp->resp.reply_due && !qp->resp.responses_due && !qp->resp.stream.failed &&
	    !qp->resp.fatal_nak)
		send_reply(qp);
}

/*
 * A QP in ERR sends nothing else. If its fatal NAK were lost and not repeated, the peer would
 * report IBV_WC_RETRY_EXC_ERR in place of the real error, or never complete (see soft_roce.h).
 */
void reply_repeat_fatal(struct qp *qp, const struct packet *pkt)
{
	struct engine *engine = qp->config.engine;

	if (!qp->resp.fatal_nak || packet_flags(pkt) & XROCE_IS_RESPONSE ||
	    pkt->opcode == XROCE_CNP)
		return;
	if (soft_roce_needs_nak_again(pkt, qp->resp.reply_psn) && engine->ops->room(engine, qp))
		send_reply(qp);
}

void reply_note_request(struct qp *qp)
{
	struct responder *resp = &qp->resp;

	if (resp->last_message && qp_now(qp) - resp->last_message < ACK_DELAY)
		resp->pingpong = min(resp->pingpong + 1, PINGPONG_MAX);
	resp->last_message = 0;
	reply_release(qp);
}

void reply_expire(struct qp *qp)
{
	struct responder *resp = &qp->resp;

	if (!resp->reply_due || !resp->reply_at)
		return;
	if (qp_now(qp) < resp->reply_at) {
		qp_wake_by(qp, resp->reply_at);
		return;
	}
	resp->penalty = resp->penalty && resp->pingpong < PINGPONG_MAX
				? min(2 * resp->penalty, PENALTY_MAX)
				: PENALTY_MIN;
	resp->pingpong = -resp->penalty;
	resp->reply_at = 0;
	responder_schedule(qp);
}

/* DCQCN's notification point. */
void reply_note_congestion(struct qp *qp)
{
	qp->counters.ecn_marks++;
	if (qp->resp.last_cnp && qp_now(qp) - qp->resp.last_cnp < CNP_GAP)
		return;
	qp->resp.last_cnp = qp_now(qp);
	qp->resp.cnp_due = true;
	responder_schedule(qp);
}

static void send_cnp(struct qp *qp)
{
	struct packet pkt = { .opcode = XROCE_CNP, .dest_qpn = qp->attr.dest_qpn };
	struct path path = qp->attr.path;

	path.flow.traffic_class = CNP_TRAFFIC_CLASS;
	qp->resp.cnp_due = false;
	qp->counters.cnps_sent++;
	qp_transmit(qp, &path, &pkt);
}

/* Plan for room packets of the responses that are due from resource index on, a range for each. */
static void read_ahead(struct qp *qp, uint32_t index, uint32_t room, struct dma_plan *plan)
{
	struct memory *mem = qp->config.mem;

	for (; room && index != qp->resp.resource_count && plan->count < READS_PER_CALL &&
	       !dma_plan_is_full(plan, mem);
	     index++) {
		const struct read_resource *res = resource_at(qp, index);
		struct memory_range range = { .len = min(res->bytes_left, room * qp->attr.mtu) };

		if (!res->packets_left)
			continue;
		if (res->opcode != XROCE_READ_REQUEST || !range.len ||
		    key_resolve(&qp->config.keys, res->rkey, res->va, range.len,
				IBV_ACCESS_REMOTE_READ, &range.addr))
			return;
		dma_plan_add(plan, mem, range, burst_spacing(qp));
		room -= min(room, res->packets_left);
	}
}

/* The key is checked again: it may have been revoked since the request arrived. */
static enum outcome read_payload(struct qp *qp, uint32_t index, uint32_t room, struct packet *pkt)
{
	const struct read_resource *res = resource_at(qp, index);
	struct dma_plan plan; /* too large to zero */
	uint64_t addr = 0;
	enum outcome outcome = execute_resolve(qp, IBV_ACCESS_REMOTE_READ, res->rkey, res->va,
					       res->bytes_left, &addr);

	pkt->len = min(res->bytes_left, qp->attr.mtu);
	if (outcome != OUTCOME_DONE || !pkt->len)
		return outcome;
	/* A program may READ a version again to learn whether the previous READ was torn. */
	if (res->first)
		dma_end_range(qp_dma(qp));
	pkt->payload = dma_take(qp_dma(qp), addr, pkt->len);
	if (pkt->payload)
		return OUTCOME_DONE;
	plan.count = 0;
	read_ahead(qp, index, room, &plan);
	pkt->payload = burst_read(qp, addr, pkt->len, &plan);
	return pkt->payload ? OUTCOME_DONE : refuse_unmapped(qp);
}

static enum outcome send_response(struct qp *qp, uint32_t index, uint32_t room)
{
	struct read_resource *res = resource_at(qp, index);
	bool last = res->packets_left == 1;
	struct packet pkt = {
		.opcode = res->first
				  ? (last ? XROCE_READ_RESPONSE_ONLY : XROCE_READ_RESPONSE_FIRST)
				  : (last ? XROCE_READ_RESPONSE_LAST : XROCE_READ_RESPONSE_MIDDLE),
		.dest_qpn = qp->attr.dest_qpn,
		.psn = res->next_psn,
		.syndrome = SYNDROME_ACK,
		.msn = res->msn,
	};

	if (res->opcode == XROCE_READ_REQUEST) {
		enum outcome outcome = read_payload(qp, index, room, &pkt);

		if (outcome != OUTCOME_DONE)
			return outcome;
		res->va += pkt.len;
		res->bytes_left -= pkt.len;
	} else if (res->opcode == XROCE_COMPARE_SWAP || res->opcode == XROCE_FETCH_ADD) {
		pkt.opcode = XROCE_ATOMIC_ACKNOWLEDGE;
		pkt.original = res->original;
	}
	qp->counters.retransmissions += res->answered;
	res->first = false;
	res->next_psn = psn_add(res->next_psn, 1);
	res->packets_left--;
	res->answered |= last;
	qp->resp.responses_due -= last;
	burst_add(qp, &pkt);
	return OUTCOME_DONE;
}

/* The responses after one that has been sent, short of the last. Its key covered them all. */
static uint32_t send_middle(struct qp *qp, struct read_resource *res, uint32_t room)
{
	uint32_t count = burst_continue(qp, XROCE_READ_RESPONSE_MIDDLE, res->next_psn,
					min(res->packets_left - 1, room));

	res->va += (uint64_t)count * qp->attr.mtu;
	res->bytes_left -= count * qp->attr.mtu;
	res->next_psn = psn_add(res->next_psn, count);
	res->packets_left -= count;
	qp->counters.retransmissions += res->answered ? count : 0;
	return count;
}

/*
 * A READ cannot be finished. That is fatal the first time. But a stale duplicate may well name a
 * key that its owner has since revoked with good reason, so check quietly before answering again.
 */
static bool abandon_stale(struct qp *qp, struct read_resource *res)
{
	uint64_t addr;

	if (!res->answered || res->opcode != XROCE_READ_REQUEST || !res->bytes_left ||
	    !key_resolve(&qp->config.keys, res->rkey, res->va, res->bytes_left,
			 IBV_ACCESS_REMOTE_READ, &addr))
		return false;
	res->packets_left = 0;
	qp->resp.responses_due--;
	return true;
}

static uint32_t send_responses(struct qp *qp, uint32_t room)
{
	struct responder *resp = &qp->resp;
	uint32_t sent = 0;

	for (uint32_t i = resource_oldest(qp); resp->responses_due && sent < room; i++) {
		struct read_resource *res = resource_at(qp, i);

		if (!res->packets_left || abandon_stale(qp, res))
			continue;
		for (; res->packets_left && sent < room; sent++) {
			enum outcome outcome = send_response(qp, i, room - sent);

			if (outcome != OUTCOME_DONE) {
				resp->responses_due = 0;
				reply_fatal(qp, outcome, res->next_psn);
				return sent;
			}
			if (res->packets_left)
				sent += send_middle(qp, res, room - sent - 1);
		}
	}
	return sent;
}

/* An error that no receive can report is reported as an event. */
static void report_failure(struct qp *qp)
{
	uint8_t code = qp->resp.reply_syndrome & XROCE_AETH_CODE_MASK;

	if (!qp->resp.recv_status)
		qp->config.ops->event(qp, code == XROCE_NAK_INVALID_REQUEST ? IBV_EVENT_QP_REQ_ERR
					  : code == XROCE_NAK_REMOTE_ACCESS
						  ? IBV_EVENT_QP_ACCESS_ERR
						  : IBV_EVENT_QP_FATAL);
}

uint32_t reply_turn(struct qp *qp, uint32_t room)
{
	struct responder *resp = &qp->resp;
	uint32_t sent = 0, paced = 0;

	if (resp->cnp_due) {
		send_cnp(qp);
		sent++;
	}
	/* A merged write has failed, and nothing from its first packet on may be acknowledged. */
	if (resp->stream.failed && qp->config.service == XROCE_SERVICE_RC) {
		reply_fatal(qp, refuse_unmapped(qp), resp->stream.merged_psn);
		list_remove(&resp->node); /* or it would spin while responses wait for the rate */
	}

	if (resp->responses_due) {
		struct quota quota = qp_quota(qp, HALF_RESPONDER, room - sent);

		paced = min(quota_room(&quota, qp, qp->attr.mtu), qp->config.engine->reply_quantum);
	}
	sent += send_responses(qp, paced);
	burst_transmit(qp);
	if (!resp->responses_due && (!resp->reply_due || resp->reply_at))
		return sent;
	if (sent == room || (resp->responses_due && paced))
		responder_schedule(qp);
	if (sent == room || resp->responses_due)
		return sent;
	send_reply(qp);
	if (resp->fatal_nak)
		report_failure(qp);
	return sent + 1;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/responder/responder.h"

#include "transport/psn.h"
#include "transport/responder/execute.h"
#include "transport/responder/recvq.h"
#include "transport/responder/reply.h"

#define KIND_MASK (XROCE_IS_SEND | XROCE_IS_WRITE)
/* What nearly all programs choose. */
#define RETRY_CNT_USUAL 7

static bool continues_message(const struct qp *qp, const struct packet *pkt)
{
	uint32_t flags = packet_flags(pkt);

	return flags & XROCE_IS_FIRST ? !qp->resp.kind : qp->resp.kind == (flags & KIND_MASK);
}

/* First and Middle packets are full, and a Last one is never empty. */
static enum outcome check_length(struct qp *qp, const struct packet *pkt)
{
	uint32_t flags = packet_flags(pkt);
	uint32_t least = flags & XROCE_IS_LAST ? !(flags & XROCE_IS_FIRST) : qp->attr.mtu;

	if (pkt->len >= least && pkt->len <= qp->attr.mtu)
		return OUTCOME_DONE;
	return refuse(qp, OUTCOME_INVALID,
		      "MTU mismatch: the peer's %s carries %u bytes, but the path MTU here is %u",
		      opcode_format(pkt->opcode).text, pkt->len, qp->attr.mtu);
}

static enum outcome execute_data(struct qp *qp, const struct packet *pkt)
{
	enum outcome outcome = check_length(qp, pkt);

	if (outcome != OUTCOME_DONE)
		return outcome;
	return packet_flags(pkt) & XROCE_IS_SEND ? execute_send(qp, pkt) : execute_write(qp, pkt);
}

/* Such a request takes the place of the oldest one, which must have been answered. */
static enum outcome execute_with_response(struct qp *qp, const struct packet *pkt,
					  uint32_t *packets)
{
	struct read_resource *slot = resource_at(qp, qp->resp.resource_count);
	struct read_resource res = { .opcode = pkt->opcode,
				     .psn = pkt->psn,
				     .packets = 1,
				     .msn = psn_add(qp->resp.msn, 1) };
	enum outcome outcome;
	uint64_t addr;

	if (slot->packets && !slot->answered)
		return refuse(
			qp, OUTCOME_INVALID,
			"the peer has more READ and atomic requests outstanding than max_dest_rd_atomic (%u)",
			qp->attr.max_dest_rd_atomic);
	if (pkt->dma_len > MAX_MESSAGE_SIZE) {
		outcome = refuse(qp, OUTCOME_INVALID, "the peer's %s is longer than 2 GiB",
				 opcode_format(pkt->opcode).text);
	} else if (pkt->opcode == XROCE_FLUSH) {
		outcome = execute_flush(qp, pkt);
	} else if (pkt->opcode != XROCE_READ_REQUEST) {
		outcome = execute_atomic(qp, pkt, &res.original);
	} else {
		outcome = execute_resolve(qp, IBV_ACCESS_REMOTE_READ, pkt->rkey, pkt->va,
					  pkt->dma_len, &addr);
		res.packets = packets_for(pkt->dma_len, qp->attr.mtu);
	}
	if (outcome != OUTCOME_DONE)
		return outcome;

	qp->resp.responses_due -= slot->packets_left != 0;
	qp->resp.resource_count++;
	qp->resp.reply_due = false; /* the response acknowledges everything before it */
	*slot = res;
	*packets = res.packets;
	reply_respond(qp, slot, pkt);
	return OUTCOME_DONE;
}

static enum outcome execute(struct qp *qp, const struct packet *pkt, uint32_t *packets)
{
	if (!continues_message(qp, pkt))
		return refuse(qp, OUTCOME_INVALID, "the peer's %s is out of place in its message",
			      opcode_format(pkt->opcode).text);
	if (packet_flags(pkt) & KIND_MASK)
		return execute_data(qp, pkt);
	/* The response acknowledges every earlier write, and may return its data. */
	dma_flush(qp_dma(qp));
	return qp->resp.stream.failed ? refuse_unmapped(qp)
				      : execute_with_response(qp, pkt, packets);
}

static void receive_expected(struct qp *qp, const struct packet *pkt)
{
	struct responder *resp = &qp->resp;
	uint32_t flags = packet_flags(pkt), packets = 1;
	enum outcome outcome;

	/* A NAK that has not left yet is overtaken by the packet that it was to ask for. */
	if (resp->nak_sent && resp->reply_due)
		reply_ack(qp, psn_add(pkt->psn, -1), false);
	resp->nak_sent = false;
	resp->sequence_naks = 0;

	resp->stream.psn = pkt->psn;
	outcome = execute(qp, pkt, &packets);
	if (outcome == OUTCOME_NOT_READY) {
		reply_nak(qp, XROCE_AETH_RNR_NAK | qp->attr.min_rnr_timer, pkt->psn);
	} else if (outcome != OUTCOME_DONE) {
		/* A receive that is being filled reports the error, in place of an event. */
		if (outcome == OUTCOME_INVALID && resp->has_wqe && !resp->recv_status)
			resp->recv_status = IBV_WC_REM_INV_REQ_ERR;
		reply_fatal(qp, outcome, pkt->psn);
	} else {
		resp->expected_psn = psn_add(pkt->psn, packets);
		resp->msn = psn_add(resp->msn, !!(flags & XROCE_IS_LAST));
		if (pkt->ack_req && flags & KIND_MASK)
			reply_ack(qp, pkt->psn, (flags & XROCE_IS_ONLY) == XROCE_IS_ONLY);
	}
}

/* Atomics and FLUSHes are not executed again. A READ is, from the PSN that it names. */
static void answer_again(struct qp *qp, const struct packet *pkt)
{
	uint32_t packets =
		pkt->opcode == XROCE_READ_REQUEST ? packets_for(pkt->dma_len, qp->attr.mtu) : 1;

	for (uint32_t i = qp->resp.resource_count; i-- != resource_oldest(qp);) {
		struct read_resource *res = resource_at(qp, i);

		if (res->opcode == pkt->opcode &&
		    psn_distance(pkt->psn, res->psn) + packets <= res->packets) {
			reply_respond(qp, res, pkt);
			return;
		}
	}
}

/* Acknowledge as much as we can without passing a response, which only itself may acknowledge. */
static void acknowledge_again(struct qp *qp, const struct packet *pkt)
{
	uint32_t end = qp->resp.expected_psn;

	for (uint32_t i = qp->resp.resource_count; i-- != resource_oldest(qp);) {
		const struct read_resource *res = resource_at(qp, i);

		/* One with the PSN of this packet dates from before the PSNs last wrapped. */
		if (!res->packets || res->psn == pkt->psn ||
		    psn_distance(res->psn, pkt->psn) >= psn_distance(end, pkt->psn))
			break;
		end = res->psn;
	}
	if (!qp->resp.reply_due)
		reply_ack(qp, psn_add(end, -1), false);
	else if (qp->resp.reply_syndrome == (XROCE_AETH_ACK | XROCE_AETH_NO_CREDITS))
		reply_ack(qp, qp->resp.reply_psn, false);
}

/* Each NAK costs the peer a retry. It most likely has as many as this QP. */
static bool peer_has_retries(const struct qp *qp)
{
	return qp->resp.sequence_naks <
	       (qp->attr.state == XROCE_QPS_RTR ? RETRY_CNT_USUAL : qp->attr.retry_cnt);
}

/*
 * A peer that has gone back and lost the same packet again would wait a whole ACK timeout. Two
 * packets in a row that are no news show that; one may only be late, or a duplicate.
 */
static void receive_ahead(struct qp *qp, uint32_t psn, uint32_t previous)
{
	struct responder *resp = &qp->resp;
	bool went_back = psn == psn_add(previous, 1) && !psn_before(resp->furthest_psn, psn);

	qp->counters.out_of_sequence++;
	if (!resp->nak_sent || (went_back && peer_has_retries(qp))) {
		resp->sequence_naks++;
		reply_nak(qp, XROCE_AETH_NAK | XROCE_NAK_SEQUENCE, resp->expected_psn);
	}
	if (psn_before(resp->furthest_psn, psn))
		resp->furthest_psn = psn;
}

void responder_receive_rc(struct qp *qp, const struct packet *pkt)
{
	struct responder *resp = &qp->resp;
	uint32_t previous = resp->unexpected_psn;

	if (resp->fatal_nak) {
		qp->counters.rx_discards++;
		return;
	}
	if (pkt->psn == resp->expected_psn) {
		receive_expected(qp, pkt);
		return;
	}
	resp->unexpected_psn = pkt->psn;
	resp->first_unexpected_at = resp->first_unexpected_at ?: qp_now(qp);
	if (!psn_before(pkt->psn, resp->expected_psn)) {
		receive_ahead(qp, pkt->psn, previous);
		return;
	}
	qp->counters.duplicates++;
	if (!(packet_flags(pkt) & KIND_MASK))
		answer_again(qp, pkt);
	else if (pkt->ack_req)
		acknowledge_again(qp, pkt);
}

/* UC has no retransmission: a gap costs the message in progress, whose receive is used again. */
void responder_receive_uc(struct qp *qp, const struct packet *pkt)
{
	struct responder *resp = &qp->resp;

	if (pkt->psn != resp->expected_psn) {
		qp->counters.out_of_sequence++;
		resp->unexpected_psn = pkt->psn;
		resp->kind = 0;
	}
	resp->expected_psn = psn_add(pkt->psn, 1);
	if (packet_flags(pkt) & XROCE_IS_FIRST) {
		dma_flush(qp_dma(qp));
		resp->stream.failed = false;
		resp->kind = 0;
	}
	if (continues_message(qp, pkt) && execute_data(qp, pkt) == OUTCOME_DONE)
		return;
	qp->counters.rx_discards++;
	resp->kind = 0;
	if (resp->recv_status && !responder_has_bad_receive(resp))
		rq_fail(qp);
}

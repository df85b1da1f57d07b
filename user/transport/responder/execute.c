// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/responder/execute.h"

#include <errno.h>
#include <inttypes.h>

#include "transport/report.h"
#include "transport/responder/recvq.h"
#include "transport/scatter.h"

static enum outcome refuse_key(struct qp *qp, const char *what, uint32_t rkey, uint64_t va,
			       uint32_t len, enum xroce_key_fault fault)
{
	return refuse(qp, OUTCOME_ACCESS,
		      "the peer's %s of %u bytes at 0x%" PRIx64 ": R_Key 0x%08x %s%s", what, len,
		      va, rkey, key_fault_text(fault), known_cause_of_bad_rkey(rkey, va, len));
}

enum outcome execute_resolve(struct qp *qp, uint32_t access, uint32_t rkey, uint64_t va,
			     uint32_t len, uint64_t *addr)
{
	const char *what = access == IBV_ACCESS_REMOTE_READ    ? "READ"
			   : access == IBV_ACCESS_REMOTE_WRITE ? "WRITE"
							       : "ATOMIC";
	enum xroce_key_fault fault;

	if (!(qp->attr.access & access))
		return refuse(qp, OUTCOME_INVALID,
			      "the peer sent a %s, but qp_access_flags lacks IBV_ACCESS_REMOTE_%s",
			      what, what);
	/* A request for no bytes needs no valid key. */
	fault = len ? key_resolve(&qp->config.keys, rkey, va, len, access, addr) : XROCE_KEY_OK;
	return fault ? refuse_key(qp, what, rkey, va, len, fault) : OUTCOME_DONE;
}

static enum outcome invalidate(struct qp *qp, uint32_t rkey)
{
	enum xroce_key_fault fault = key_invalidate(&qp->config.keys, rkey);

	qp_trace(qp, XROCE_TRACE_INVALIDATE, fault, rkey, 0);
	if (fault == XROCE_KEY_INVALIDATED_TWICE) {
		qp_remark(qp, "the peer's SEND with invalidate: key 0x%08x %s", rkey,
			  key_fault_text(fault));
	} else if (fault) {
		qp->resp.recv_status = IBV_WC_MW_BIND_ERR;
		return refuse(qp, OUTCOME_ACCESS, "the peer's SEND with invalidate: key 0x%08x %s",
			      rkey, key_fault_text(fault));
	}
	return OUTCOME_DONE;
}

/* Account for a packet whose payload is in place. */
static enum outcome delivered(struct qp *qp, const struct packet *pkt)
{
	uint32_t flags = packet_flags(pkt);
	struct ib_uverbs_wc wc = { .byte_len = qp->resp.received + pkt->len,
				   .src_qp = qp->attr.dest_qpn };

	qp->resp.received += pkt->len;
	if (!(flags & XROCE_IS_LAST))
		return OUTCOME_DONE;
	if (flags & (XROCE_IS_SEND | XROCE_HAS_IMMDT))
		rq_complete(qp, pkt, &wc);
	qp->resp.kind = 0;
	return OUTCOME_DONE;
}

enum outcome execute_send(struct qp *qp, const struct packet *pkt)
{
	struct responder *resp = &qp->resp;
	uint32_t flags = packet_flags(pkt);
	enum outcome outcome;

	if (flags & XROCE_IS_FIRST) {
		/* A pending WRITE may fail, and its error must not complete this receive. */
		dma_flush(qp_dma(qp));
		if (resp->stream.failed)
			return refuse_unmapped(qp);
		if (!rq_take(qp))
			return OUTCOME_NOT_READY;
		resp->kind = XROCE_IS_SEND;
		resp->received = 0;
	}
	outcome = rq_fill(qp, resp->received, pkt->payload, pkt->len, flags & XROCE_IS_LAST);
	if (outcome == OUTCOME_DONE && flags & XROCE_HAS_IETH)
		outcome = invalidate(qp, pkt->immediate);
	return outcome == OUTCOME_DONE ? delivered(qp, pkt) : outcome;
}

enum outcome execute_write(struct qp *qp, const struct packet *pkt)
{
	struct responder *resp = &qp->resp;
	uint32_t flags = packet_flags(pkt), left;
	bool last = flags & XROCE_IS_LAST;
	enum outcome outcome;
	uint64_t addr = 0;

	if (flags & XROCE_IS_FIRST) {
		resp->va = pkt->va;
		resp->rkey = pkt->rkey;
		resp->dma_len = pkt->dma_len;
		resp->received = 0;
	}
	left = resp->dma_len - resp->received;
	if (resp->dma_len > MAX_MESSAGE_SIZE || (last ? pkt->len != left : pkt->len >= left))
		return refuse(qp, OUTCOME_INVALID,
			      "the peer's WRITE announced %u bytes and carries another amount",
			      resp->dma_len);
	/* All that is left, so that a WRITE that would overrun its key changes nothing. */
	outcome = execute_resolve(qp, IBV_ACCESS_REMOTE_WRITE, resp->rkey,
				  resp->va + resp->received, left, &addr);
	/* Immediate data takes a receive, which then reports the error in place of an event. */
	if (outcome == OUTCOME_ACCESS && flags & XROCE_HAS_IMMDT &&
	    qp->config.service == XROCE_SERVICE_RC && rq_take(qp))
		resp->recv_status = IBV_WC_LOC_ACCESS_ERR;
	if (outcome != OUTCOME_DONE)
		return outcome;
	if (flags & XROCE_HAS_IMMDT && !rq_take(qp))
		return OUTCOME_NOT_READY;

	resp->kind = XROCE_IS_WRITE;
	if (pkt->len)
		dma_write(qp_dma(qp), &resp->stream, addr, pkt->payload, pkt->len,
			  place_in_message(&qp->config.keys, resp->rkey, last));
	/* A completion follows; or this is UC, where no ACK triggers the flush. */
	if (flags & XROCE_HAS_IMMDT || (last && qp->config.service == XROCE_SERVICE_UC))
		dma_flush(qp_dma(qp));
	return resp->stream.failed ? refuse_unmapped(qp) : delivered(qp, pkt);
}

enum outcome execute_atomic(struct qp *qp, const struct packet *pkt, uint64_t *original)
{
	struct atomic_op op = { pkt->opcode, pkt->compare, pkt->swap_add };
	bool is_write = pkt->opcode == XROCE_ATOMIC_WRITE;
	struct memory *mem = qp->config.mem;
	enum outcome outcome;
	uint64_t addr = 0;

	if (pkt->va % ATOMIC_SIZE ||
	    (is_write && (pkt->len != ATOMIC_SIZE || pkt->dma_len != ATOMIC_SIZE)))
		return refuse(qp, OUTCOME_INVALID,
			      "the peer's atomic operation at 0x%" PRIx64
			      " is not on 8 aligned bytes",
			      pkt->va);
	outcome = execute_resolve(qp, is_write ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_ATOMIC,
				  pkt->rkey, pkt->va, ATOMIC_SIZE, &addr);
	if (outcome != OUTCOME_DONE)
		return outcome;

	if (is_write)
		memcpy(&op.operand, pkt->payload, ATOMIC_SIZE);
	return mem->atomic(mem, addr, &op, original) ? OUTCOME_DONE : refuse_unmapped(qp);
}

/* Unlike a READ or WRITE, a FLUSH of no bytes needs a valid key. */
static enum outcome check_flush(struct qp *qp, const struct packet *pkt, const struct key *key)
{
	uint32_t access = FLUSH_ACCESS(pkt->feth.types), lacking = access & ~qp->attr.access;
	bool whole = key && pkt->feth.level == XROCE_FLUSH_REGION;
	enum xroce_key_fault fault;
	uint64_t addr;

	if (!feth_is_valid(pkt->feth))
		return refuse(qp, OUTCOME_INVALID,
			      "the peer's FLUSH has placement type 0x%x and selectivity level %u",
			      pkt->feth.types, pkt->feth.level);
	if (lacking)
		return refuse(
			qp, OUTCOME_INVALID,
			"the peer sent a FLUSH, but qp_access_flags lacks IBV_ACCESS_FLUSH_%s",
			lacking & FLUSH_ACCESS(XROCE_FLUSH_GLOBAL) ? "GLOBAL" : "PERSISTENT");
	fault = key_resolve(&qp->config.keys, pkt->rkey, whole ? key->iova : pkt->va,
			    whole ? 0 : pkt->dma_len, access, &addr);
	return fault ? refuse_key(qp, "FLUSH", pkt->rkey, pkt->va, pkt->dma_len, fault)
		     : OUTCOME_DONE;
}

enum outcome execute_flush(struct qp *qp, const struct packet *pkt)
{
	const struct key *key = key_lookup(&qp->config.keys, pkt->rkey);
	enum outcome outcome = check_flush(qp, pkt, key);
	int err;

	/* What has been written is globally visible already. */
	if (outcome != OUTCOME_DONE || !(pkt->feth.types & XROCE_FLUSH_PERSISTENT))
		return outcome;
	err = qp->config.ops->persist ? qp->config.ops->persist(qp, key->region ?: key)
				      : -EOPNOTSUPP;
	return err ? refuse(qp, OUTCOME_FAULT,
			    "the peer's FLUSH: the memory of R_Key 0x%08x cannot be made persistent: %s",
			    pkt->rkey, strerror(-err))
		   : OUTCOME_DONE;
}

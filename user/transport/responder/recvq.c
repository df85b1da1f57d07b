// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/responder/recvq.h"

#include <endian.h>
#include <inttypes.h>

#include "transport/report.h"
#include "transport/scatter.h"

bool rq_take(struct qp *qp)
{
	if (qp->resp.has_wqe)
		return true;
	qp->resp.has_wqe = qp->config.ops->fetch_recv(qp, qp->recv_wqe);
	if (qp->resp.has_wqe)
		qp_trace(qp, XROCE_TRACE_TAKE_RECV, 0, qp->recv_wqe->num_sge, qp->recv_wqe->wr_id);
	qp->resp.rq_empty_since = qp->resp.has_wqe ? 0 : qp->resp.rq_empty_since ?: qp_now(qp);
	return qp->resp.has_wqe;
}

enum outcome rq_fill(struct qp *qp, uint32_t offset, const uint8_t *data, uint32_t len, bool last)
{
	const struct recv_wqe *wqe = qp->recv_wqe;
	struct scatter to = { wqe->sge, wqe->num_sge, qp->config.recv_pd, &qp->resp.stream };
	uint64_t room = min(sge_list_length(wqe->sge, wqe->num_sge), (uint64_t)MAX_MESSAGE_SIZE);
	enum xroce_key_fault fault;
	uint32_t lkey;

	if (wqe->malformed) {
		qp->resp.recv_status = IBV_WC_LOC_QP_OP_ERR;
		return refuse(qp, OUTCOME_FAULT, "a receive has more SGEs than the queue allows");
	}
	if ((uint64_t)offset + len > room) {
		qp->resp.recv_status = IBV_WC_LOC_LEN_ERR;
		return refuse(qp, OUTCOME_INVALID,
			      "a SEND is longer than the %" PRIu64
			      " bytes of its receive (wr_id 0x%" PRIx64 ")",
			      room, wqe->wr_id);
	}
	fault = scatter_write(qp, &to, offset, data, len, last, &lkey);
	if (fault) {
		qp->resp.recv_status = IBV_WC_LOC_PROT_ERR;
		return refuse(qp, OUTCOME_FAULT, "receive (wr_id 0x%" PRIx64 "): L_Key 0x%08x %s",
			      wqe->wr_id, lkey, key_fault_text(fault));
	}
	return qp->resp.stream.failed ? refuse_unmapped(qp) : OUTCOME_DONE;
}

static void complete(struct qp *qp, struct ib_uverbs_wc *wc, bool solicited)
{
	wc->wr_id = qp->recv_wqe->wr_id;
	wc->qp_num = qp_number(qp);
	wc->port_num = 1;
	qp->resp.has_wqe = false;
	qp->resp.recv_status = IBV_WC_SUCCESS;
	qp_count_completion(qp, XROCE_TRACE_COMPLETE_RECV, wc,
			    qp->config.ops->complete_recv(qp, wc, solicited));
}

void rq_complete(struct qp *qp, const struct packet *pkt, struct ib_uverbs_wc *wc)
{
	uint32_t flags = packet_flags(pkt);

	wc->opcode = flags & XROCE_IS_WRITE ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
	if (flags & XROCE_HAS_IMMDT) {
		wc->wc_flags |= IBV_WC_WITH_IMM;
		wc->ex.imm_data = htobe32(pkt->immediate);
	} else if (flags & XROCE_HAS_IETH) {
		wc->wc_flags |= IBV_WC_WITH_INV;
		wc->ex.invalidate_rkey = pkt->immediate;
	}
	complete(qp, wc, pkt->solicited);
}

void rq_fail(struct qp *qp)
{
	struct ib_uverbs_wc wc = {
		.opcode = IBV_WC_RECV,
		.status = qp->resp.recv_status ?: qp_take_flush_status(qp),
	};

	/* The consumer may reuse the buffer as soon as it sees this. */
	dma_flush(qp_dma(qp));
	qp->resp.stream.failed = false;
	complete(qp, &wc, false);
}

void rq_flush(struct qp *qp)
{
	if (qp->resp.has_wqe)
		rq_fail(qp);
	/* An SRQ's receives stay for its other QPs. */
	for (uint32_t i = 0; i < qp->config.recv_depth && rq_take(qp); i++)
		rq_fail(qp);
}

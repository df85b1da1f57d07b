// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/sendq.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "transport/psn.h"
#include "transport/report.h"
#include "wire/batch.h"

void wqe_fail(struct qp *qp, struct send_wqe *wqe, enum ibv_wc_status status, const char *fmt, ...)
{
	char why[QP_TEXT_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(why, sizeof(why), fmt, args);
	va_end(args);
	wqe->status = status;
	qp_explain(qp, "%s (wr_id 0x%" PRIx64 "): %s", wr_opcode_name(wqe->opcode), wqe->wr_id,
		   why);
}

static void check_request(struct qp *qp, struct send_wqe *wqe)
{
	enum xroce_service service = qp->config.service;
	bool is_inline = wqe->flags & IBV_SEND_INLINE;
	bool is_flush = wqe->opcode == WR_FLUSH;
	uint64_t length =
		is_inline || is_flush ? wqe->length : sge_list_length(wqe->sge, wqe->num_sge);

	wqe->length = length;
	if (wqe->status)
		wqe_fail(qp, wqe, wqe->status,
			 "it has more SGEs or inline data than the QP allows");
	else if (!wr_is_supported(wqe->opcode, service))
		wqe_fail(qp, wqe, IBV_WC_LOC_QP_OP_ERR, "%s does not support it",
			 service_name(service));
	else if (is_inline && (wqe->opcode == IBV_WR_RDMA_READ || wqe_is_atomic(wqe)))
		wqe_fail(qp, wqe, IBV_WC_LOC_QP_OP_ERR,
			 "IBV_SEND_INLINE leaves nowhere for the result");
	else if (!is_inline && wqe->opcode == IBV_WR_ATOMIC_WRITE)
		wqe_fail(qp, wqe, IBV_WC_LOC_QP_OP_ERR, "its value must be inline");
	else if (is_flush && !feth_is_valid(wqe->remote.feth))
		wqe_fail(qp, wqe, IBV_WC_LOC_QP_OP_ERR,
			 "placement type 0x%x with selectivity level %u is not defined",
			 wqe->remote.feth.types, wqe->remote.feth.level);
	else if (length > MAX_MESSAGE_SIZE || (wqe_is_on_one_word(wqe) && length != ATOMIC_SIZE))
		wqe_fail(qp, wqe, IBV_WC_LOC_LEN_ERR, "it cannot be %" PRIu64 " bytes long",
			 length);
}

static uint32_t count_packets(const struct qp *qp, const struct send_wqe *wqe)
{
	if (wqe->status || wqe_is_local(wqe))
		return 0;
	if (wqe_is_atomic(wqe) || wqe->opcode == WR_FLUSH || qp->config.service == XROCE_SERVICE_UD)
		return 1;
	return packets_for(wqe->length, qp->attr.mtu);
}

/* Stay a batch ahead of the sender, so that it can read neighbouring buffers together. */
void sq_fetch(struct qp *qp)
{
	struct requester *req = &qp->req;

	while (req->tail - req->next < BATCH_PACKETS_MAX &&
	       req->tail - req->head < qp->send_slots) {
		struct send_wqe *wqe = sq_at(qp, req->tail);

		if (!qp->config.ops->fetch_send(qp, wqe))
			break;
		check_request(qp, wqe);
		qp_trace(qp, XROCE_TRACE_POST_SEND, wqe->opcode, wqe->length, wqe->wr_id);
		wqe->psn = req->tail_psn;
		wqe->packets = count_packets(qp, wqe);
		wqe->receives_before = req->receives_posted;
		req->tail_psn += wqe->packets;
		req->receives_posted += wqe_uses_receive(wqe);
		req->tail++;
	}
}

static void run_local(struct qp *qp, struct send_wqe *wqe)
{
	uint32_t key = wqe->immediate;
	enum xroce_key_fault fault;

	if (wqe->opcode == IBV_WR_BIND_MW) {
		fault = key_bind(&qp->config.keys, &wqe->bind, &key);
		qp_trace(qp, XROCE_TRACE_BIND, fault, wqe->bind.new_key, wqe->bind.length);
	} else {
		fault = key_invalidate(&qp->config.keys, key);
		qp_trace(qp, XROCE_TRACE_INVALIDATE, fault, key, 0);
	}
	if (fault == XROCE_KEY_INVALIDATED_TWICE)
		qp_remark(qp, "LOCAL_INV: key 0x%08x %s", key, key_fault_text(fault));
	else if (fault == XROCE_KEY_WRONG_TYPE && wqe->opcode == IBV_WR_BIND_MW &&
		 !wqe->bind.length)
		wqe_fail(qp, wqe, IBV_WC_MW_BIND_ERR,
			 "key 0x%08x: only a type 1 window can be bound to no bytes", key);
	else if (fault)
		wqe_fail(qp, wqe, IBV_WC_MW_BIND_ERR, "key 0x%08x %s", key, key_fault_text(fault));
}

/* A request that is going to fail on a bad L_Key sends nothing at all. */
static void check_keys(struct qp *qp, struct send_wqe *wqe)
{
	uint32_t access = wqe_awaits_response(wqe) ? IBV_ACCESS_LOCAL_WRITE : 0;

	for (uint32_t i = 0; i < wqe->num_sge && !wqe->status; i++) {
		const struct ibv_sge *sge = &wqe->sge[i];
		enum xroce_key_fault fault = XROCE_KEY_OK;
		uint64_t addr;

		if (sge->length)
			fault = key_resolve(&qp->config.keys, sge->lkey, sge->addr, sge->length,
					    access, &addr);
		if (fault)
			wqe_fail(qp, wqe, IBV_WC_LOC_PROT_ERR,
				 "%u bytes at 0x%" PRIx64 ": L_Key 0x%08x %s", sge->length,
				 sge->addr, sge->lkey, key_fault_text(fault));
	}
}

/* Start on a request for the first time, unless it has to wait. */
static bool begin(struct qp *qp, struct send_wqe *wqe)
{
	if (qp->attr.state == XROCE_QPS_SQD ||
	    (wqe->flags & IBV_SEND_FENCE && qp->req.reads_in_flight))
		return false;
	qp->req.begun++;
	if (wqe->status)
		return true;
	if (wqe_is_local(wqe))
		run_local(qp, wqe);
	else
		check_keys(qp, wqe);
	return true;
}

struct send_wqe *sq_next(struct qp *qp)
{
	struct requester *req = &qp->req;

	for (; req->next != req->tail; req->next++) {
		struct send_wqe *wqe = sq_at(qp, req->next);

		if ((req->next == req->begun && !begin(qp, wqe)) || wqe->status)
			return NULL;
		if (wqe->packets)
			return wqe;
	}
	return NULL;
}

void sq_advance(struct qp *qp, const struct send_wqe *wqe, uint32_t packets)
{
	struct requester *req = &qp->req;

	req->psn += packets;
	req->max_psn = max(req->max_psn, req->psn);
	if (req->psn == wqe->psn + wqe->packets)
		req->next++;
}

static void complete(struct qp *qp, const struct send_wqe *wqe, enum ibv_wc_status status)
{
	struct ib_uverbs_wc wc;

	if (!status && !qp->config.signal_all && !(wqe->flags & IBV_SEND_SIGNALED)) {
		qp->config.ops->complete_send(qp, NULL);
		return;
	}
	wc = (struct ib_uverbs_wc){
		.wr_id = wqe->wr_id,
		.status = status,
		.opcode = wr_wc_opcode(wqe->opcode),
		.byte_len = wqe->length,
		.qp_num = qp_number(qp),
		.port_num = 1,
	};
	qp_count_completion(qp, XROCE_TRACE_COMPLETE_SEND, &wc,
			    qp->config.ops->complete_send(qp, &wc));
}

void sq_retire(struct qp *qp)
{
	struct requester *req = &qp->req;

	for (; req->head != req->begun; req->head++) {
		const struct send_wqe *wqe = sq_at(qp, req->head);

		if (wqe->status) {
			requester_fail(req, wqe->status);
			return;
		}
		if (req->unacked < wqe->psn + wqe->packets)
			return;
		if (req->next == req->head)
			req->next++;
		complete(qp, wqe, IBV_WC_SUCCESS);
	}
	if (req->draining && qp->attr.notify_drained)
		qp->config.ops->event(qp, IBV_EVENT_SQ_DRAINED);
	req->draining = false;
}

void sq_flush(struct qp *qp)
{
	struct requester *req = &qp->req;
	bool reported = false;

	for (; req->head != req->tail; req->head++) {
		const struct send_wqe *wqe = sq_at(qp, req->head);
		bool at_fault = !reported && wqe->status && (int32_t)(req->head - req->begun) < 0;

		complete(qp, wqe, at_fault ? wqe->status : qp_take_flush_status(qp));
		reported |= at_fault;
	}
	req->next = req->begun = req->tail;
	req->unacked = req->max_psn = req->tail_psn = req->psn;
	req->draining = false;
	requester_event(req, REQ_EV_FLUSH);

	/* Bounded, because the consumer can refill the queue; it rings again if it does. */
	for (uint32_t i = 0; i < qp->send_slots && qp->config.ops->fetch_send(qp, sq_at(qp, 0));
	     i++)
		complete(qp, sq_at(qp, 0), qp_take_flush_status(qp));
}

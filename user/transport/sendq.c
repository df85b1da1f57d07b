// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The send queue: fetching and checking requests, local operations, and completing in order. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "transport/internal.h"

#define ON_RC (1 << 0)
#define ON_UC (1 << 1)
#define ON_UD (1 << 2)
/* Newer than some of the headers that we build with. */
#define WC_ATOMIC_WRITE 9

struct wr_info {
	const char *name;
	uint8_t wc_opcode;
	uint8_t services;
};

static const struct wr_info *wr_info(uint32_t opcode)
{
	static const struct wr_info unknown = { "request of an unknown kind", IBV_WC_SEND, 0 };
	static const struct wr_info known[] = {
		[IBV_WR_RDMA_WRITE] = { "WRITE", IBV_WC_RDMA_WRITE, ON_RC | ON_UC },
		[IBV_WR_RDMA_WRITE_WITH_IMM] = { "WRITE with immediate", IBV_WC_RDMA_WRITE,
						 ON_RC | ON_UC },
		[IBV_WR_SEND] = { "SEND", IBV_WC_SEND, ON_RC | ON_UC | ON_UD },
		[IBV_WR_SEND_WITH_IMM] = { "SEND with immediate", IBV_WC_SEND,
					   ON_RC | ON_UC | ON_UD },
		[IBV_WR_RDMA_READ] = { "READ", IBV_WC_RDMA_READ, ON_RC },
		[IBV_WR_ATOMIC_CMP_AND_SWP] = { "compare-and-swap", IBV_WC_COMP_SWAP, ON_RC },
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = { "fetch-and-add", IBV_WC_FETCH_ADD, ON_RC },
		[IBV_WR_LOCAL_INV] = { "LOCAL_INV", IBV_WC_LOCAL_INV, ON_RC | ON_UC },
		[IBV_WR_BIND_MW] = { "BIND_MW", IBV_WC_BIND_MW, ON_RC | ON_UC },
		[IBV_WR_SEND_WITH_INV] = { "SEND with invalidate", IBV_WC_SEND, ON_RC },
		[IBV_WR_ATOMIC_WRITE] = { "atomic WRITE", WC_ATOMIC_WRITE, ON_RC },
	};

	return opcode < ARRAY_SIZE(known) && known[opcode].name ? &known[opcode] : &unknown;
}

const char *wr_opcode_name(uint32_t opcode)
{
	return wr_info(opcode)->name;
}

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
	uint8_t on = service == XROCE_SERVICE_RC   ? ON_RC
		     : service == XROCE_SERVICE_UC ? ON_UC
						   : ON_UD;
	bool is_inline = wqe->flags & IBV_SEND_INLINE;
	uint64_t length = is_inline ? wqe->length : sge_list_length(wqe->sge, wqe->num_sge);

	wqe->length = length;
	if (wqe->status)
		wqe_fail(qp, wqe, wqe->status,
			 "it has more SGEs or inline data than the QP allows");
	else if (!(wr_info(wqe->opcode)->services & on))
		wqe_fail(qp, wqe, IBV_WC_LOC_QP_OP_ERR, "%s does not support it",
			 service_name(service));
	else if (is_inline && (wqe->opcode == IBV_WR_RDMA_READ || wqe_is_atomic(wqe)))
		wqe_fail(qp, wqe, IBV_WC_LOC_QP_OP_ERR,
			 "IBV_SEND_INLINE leaves nowhere for the result");
	else if (!is_inline && wqe->opcode == IBV_WR_ATOMIC_WRITE)
		wqe_fail(qp, wqe, IBV_WC_LOC_QP_OP_ERR, "its value must be inline");
	else if (length > MAX_MESSAGE_SIZE || (wqe_is_atomic(wqe) && length < ATOMIC_SIZE) ||
		 (wqe->opcode == IBV_WR_ATOMIC_WRITE && length != ATOMIC_SIZE))
		wqe_fail(qp, wqe, IBV_WC_LOC_LEN_ERR, "it cannot be %" PRIu64 " bytes long",
			 length);
}

static uint32_t count_packets(const struct qp *qp, const struct send_wqe *wqe)
{
	if (wqe->status || wqe_is_local(wqe))
		return 0;
	if (wqe_is_atomic(wqe) || qp->config.service == XROCE_SERVICE_UD)
		return 1;
	return packets_for(wqe->length, qp->attr.mtu);
}

/* Stay a burst ahead of the sender, so that it can read neighbouring buffers together. */
static void fetch(struct qp *qp)
{
	struct requester *req = &qp->req;

	while (req->tail - req->next <= BURST_PACKETS && req->tail - req->head < qp->send_slots) {
		struct send_wqe *wqe = sq_at(qp, req->tail);

		if (!qp->config.ops->fetch_send(qp, wqe))
			break;
		check_request(qp, wqe);
		qp_trace(qp, TRACE_POST_SEND, wqe->opcode, wqe->length, wqe->wr_id);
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
	enum key_fault fault;

	if (wqe->opcode == IBV_WR_BIND_MW) {
		fault = key_bind(&qp->config.keys, &wqe->bind, &key);
		qp_trace(qp, TRACE_BIND, fault, wqe->bind.new_key, wqe->bind.length);
	} else {
		fault = key_invalidate(&qp->config.keys, key);
		qp_trace(qp, TRACE_INVALIDATE, fault, key, 0);
	}
	if (fault == KEY_INVALIDATED_TWICE)
		qp_remark(qp, "LOCAL_INV: key 0x%08x %s", key, key_fault_text(fault));
	else if (fault)
		wqe_fail(qp, wqe,
			 wqe->opcode == IBV_WR_BIND_MW ? IBV_WC_MW_BIND_ERR : IBV_WC_LOC_QP_OP_ERR,
			 "key 0x%08x %s", key, key_fault_text(fault));
}

/* A request that is going to fail on a bad L_Key sends nothing at all. */
static void check_keys(struct qp *qp, struct send_wqe *wqe)
{
	uint32_t access = wqe_awaits_response(wqe) ? IBV_ACCESS_LOCAL_WRITE : 0;

	for (uint32_t i = 0; i < wqe->num_sge && !wqe->status; i++) {
		const struct ibv_sge *sge = &wqe->sge[i];
		enum key_fault fault = KEY_OK;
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
	struct ib_uverbs_wc wc = {
		.wr_id = wqe->wr_id,
		.status = status,
		.opcode = wr_info(wqe->opcode)->wc_opcode,
		.byte_len = wqe_is_atomic(wqe) ? ATOMIC_SIZE : wqe->length,
		.qp_num = qp_number(qp),
		.port_num = 1,
	};

	if (status || qp->config.signal_all || wqe->flags & IBV_SEND_SIGNALED)
		qp_count_completion(qp, TRACE_COMPLETE_SEND, &wc,
				    qp->config.ops->complete_send(qp, &wc));
	else
		qp->config.ops->complete_send(qp, NULL);
}

/* A failure of the send queue alone leaves an unreliable QP able to receive. */
static void fail_queue(struct qp *qp)
{
	qp_set_state(qp, qp->config.service == XROCE_SERVICE_RC ? XROCE_QPS_ERR : XROCE_QPS_SQE);
}

void sq_retire(struct qp *qp)
{
	struct requester *req = &qp->req;

	for (; req->head != req->begun; req->head++) {
		const struct send_wqe *wqe = sq_at(qp, req->head);

		if (wqe->status) {
			fail_queue(qp);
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
	bool blamed = false;

	for (; req->head != req->tail; req->head++) {
		const struct send_wqe *wqe = sq_at(qp, req->head);
		bool at_fault = !blamed && wqe->status && (int32_t)(req->head - req->begun) < 0;

		complete(qp, wqe, at_fault ? wqe->status : IBV_WC_WR_FLUSH_ERR);
		blamed |= at_fault;
	}
	req->next = req->begun = req->tail;
	req->unacked = req->max_psn = req->tail_psn = req->psn;
	req->draining = false;

	/* Bounded, because the consumer can refill the queue; it rings again if it does. */
	for (uint32_t i = 0; i < qp->send_slots && qp->config.ops->fetch_send(qp, sq_at(qp, 0));
	     i++)
		complete(qp, sq_at(qp, 0), IBV_WC_WR_FLUSH_ERR);
}

uint32_t sq_turn(struct qp *qp, uint32_t room)
{
	if (qp->abort_reason)
		qp_abort(qp, qp->abort_reason);
	if (!qp_can_send(qp))
		return 0;
	fetch(qp);
	if (qp->config.service == XROCE_SERVICE_RC)
		return requester_turn(qp, room);
	return unreliable_turn(qp, room);
}

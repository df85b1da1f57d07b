// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/run.h"

#include "transport/requester/sendq.h"

/* Up to count middle packets of the request that is being sent. */
static uint32_t add_middles(struct qp *qp, const struct send_wqe *wqe, uint32_t count)
{
	struct requester *req = &qp->req;

	if (wqe->num_sge != 1)
		return 0;
	count = min(count, wqe->psn + wqe->packets - req->psn - 1);
	count = burst_continue(qp, wqe_is_write(wqe) ? XROCE_WRITE_MIDDLE : XROCE_SEND_MIDDLE,
			       req->psn & XROCE_MASK_24, count);
	sq_advance(qp, wqe, count);
	return count;
}

/* If so, *addr is where its buffer is, unless it is inline. */
static bool is_alike(const struct qp *qp, const struct send_wqe *wqe, const struct send_wqe *model,
		     uint64_t *addr)
{
	return wqe->opcode == model->opcode && wqe->flags == model->flags &&
	       wqe->num_sge == model->num_sge && wqe->length == model->length && !wqe->status &&
	       (!wqe->num_sge || !key_resolve(&qp->config.keys, wqe->sge->lkey, wqe->sge->addr,
					      wqe->length, 0, addr));
}

/* Up to count whole messages like the model, of which pkt is the only packet. */
static uint32_t add_messages(struct qp *qp, const struct send_wqe *model, struct packet pkt,
			     uint32_t count)
{
	struct requester *req = &qp->req;
	struct send_wqe *wqe = sq_at(qp, req->next), *next;
	uint64_t addr = 0, next_addr = 0;
	uint32_t added;

	if (!pkt.len || model->num_sge > 1 || model->flags & IBV_SEND_FENCE ||
	    qp->attr.state == XROCE_QPS_SQD || model != sq_at(qp, req->next - 1) ||
	    !is_alike(qp, wqe, model, &addr))
		return 0;
	count = min(count, req->tail - req->next - 1);
	if (req->has_credits && wqe_uses_receive(wqe))
		count = min(
			count,
			(uint32_t)max((int32_t)(req->credit_limit - wqe->receives_before - 1), 0));
	for (added = 0; added < count; added++, wqe = next, addr = next_addr) {
		next = sq_at(qp, req->next + added + 1);
		if (!is_alike(qp, next, model, &next_addr))
			break;
		pkt.payload = wqe->num_sge ? dma_take(qp_dma(qp), addr, pkt.len)
					   : burst_copy(qp, wqe_inline_data(wqe), pkt.len);
		if (!pkt.payload)
			break;
		pkt.psn = wqe->psn & XROCE_MASK_24;
		pkt.va = wqe->remote.addr;
		pkt.rkey = wqe->remote.rkey;
		pkt.immediate = wqe->immediate;
		burst_add(qp, &pkt);
	}
	req->next += added;
	req->begun += added;
	req->max_psn = req->psn += added;
	return added;
}

uint32_t run_send(struct qp *qp, const struct send_wqe *wqe, const struct packet *pkt,
		  struct quota *quota)
{
	struct requester *req = &qp->req;
	uint32_t window = qp->cc.window.size, flags = packet_flags(pkt), count;

	if (req->state != REQ_OPEN || req->psn < req->max_psn ||
	    (flags & XROCE_IS_ONLY) == XROCE_IS_LAST)
		return 0;
	/* pkt would have asked for an ACK if any of these were 0. */
	count = quota_room(quota, qp, pkt->len);
	count = min(count, window - requester_in_flight(req));
	count = min(count, window / 2 - req->since_ack_req);
	count = flags & XROCE_IS_LAST ? add_messages(qp, wqe, *pkt, count - 1)
				      : add_middles(qp, wqe, count - 1);
	quota_spend(quota, count, count * pkt->len);
	req->since_ack_req += count;
	return count;
}

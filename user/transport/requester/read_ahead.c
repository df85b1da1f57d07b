// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/read_ahead.h"

#include "transport/requester/sendq.h"
#include "transport/turn.h"

/* Copying this much costs less than another call, and touches no page that is not needed. */
#define READ_GAP_MAX 4095

/* How far the plan has got, and what is left of the turn. */
struct cursor {
	uint32_t index;
	const struct ibv_sge *sge;
	uint32_t requests, bytes;
};

/* The buffer that is sent after the cursor's, if it is a request's only one and may be read now. */
static const struct ibv_sge *peek(struct qp *qp, const struct cursor *at)
{
	const struct send_wqe *wqe = sq_at(qp, at->index);

	if (at->sge != &wqe->sge[wqe->num_sge - 1] || !at->requests ||
	    at->index + 1 == qp->req.tail)
		return NULL;
	wqe = sq_at(qp, at->index + 1);
	return wqe->num_sge == 1 && wqe->packets && !wqe_awaits_response(wqe) &&
			       !(wqe->flags & IBV_SEND_FENCE) && wqe->sge->length
		       ? wqe->sge
		       : NULL;
}

static void advance(struct cursor *at, const struct ibv_sge *next)
{
	at->index++;
	at->requests--;
	at->sge = next;
}

/* The rest of the cursor's buffer from start, and the following ones while they are close by. */
static struct memory_range take_nearby(struct qp *qp, struct cursor *at, uint64_t start)
{
	uint64_t end = at->sge->addr + at->sge->length;
	/* Short messages can be sent in any order from what has been read. */
	bool any_order = end - start < XROCE_MIN_MTU;
	const struct ibv_sge *next;

	while (end - start < at->bytes && (next = peek(qp, at)) && next->lkey == at->sge->lkey) {
		any_order &= next->length < XROCE_MIN_MTU;
		if (any_order && end - next->addr <= at->bytes &&
		    next->addr + READ_GAP_MAX >= start)
			start = min(start, next->addr);
		else if (next->addr - end > READ_GAP_MAX)
			break;
		end = max(end, next->addr + next->length);
		advance(at, next);
	}
	return (struct memory_range){ start, min(end - start, at->bytes) };
}

void read_ahead(struct qp *qp, uint32_t index, const struct ibv_sge *sge, struct memory_range piece,
		uint32_t room, struct dma_plan *plan)
{
	struct cursor at = { index, sge, room - 1,
			     min((uint64_t)room * qp->attr.mtu, qp_burst_bytes(qp)) };
	/* A piece that is less than a packet leaves the next packet's start in the same range. */
	uint32_t mtu = piece.len == qp->attr.mtu ? burst_spacing(qp) : 0;
	uint64_t start = piece.addr;

	for (;;) {
		uint32_t first = at.index;
		struct memory_range range = take_nearby(qp, &at, start);
		const struct ibv_sge *next;

		if (key_resolve(&qp->config.keys, at.sge->lkey, range.addr, range.len, 0,
				&range.addr))
			return;
		dma_plan_add(plan, qp->config.mem, range, at.index == first ? mtu : 0);
		at.bytes -= range.len;
		next = peek(qp, &at);
		if (!next || at.bytes < min(next->length, qp->attr.mtu) ||
		    dma_plan_is_full(plan, qp->config.mem))
			return;
		advance(&at, next);
		start = next->addr;
		mtu = qp->attr.mtu;
	}
}

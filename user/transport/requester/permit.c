// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/permit.h"

#include "transport/requester/sendq.h"
#include "transport/soft_roce.h"

/* The peer may have no receive for this request. Its first packet goes alone, to find out. */
static bool beyond_credits(const struct requester *req, const struct send_wqe *wqe)
{
	return req->has_credits && wqe_uses_receive(wqe) && req->unacked <= wqe->psn &&
	       (int32_t)(wqe->receives_before - req->credit_limit) >= 0;
}

/* The most packets that the QP may have in flight before it sends one of this request. */
static uint32_t flight_limit(const struct qp *qp, const struct send_wqe *wqe)
{
	const struct requester *req = &qp->req;

	if (qp_now(qp) < req->rnr_until)
		return 0;
	if (req->reads_in_flight && soft_roce_needs_read_fence(wqe))
		return 0;
	/* Like hardware, take a max_rd_atomic of 0 to mean 1. */
	if (wqe_awaits_response(wqe) && req->reads_in_flight >= max(qp->attr.max_rd_atomic, 1))
		return 0;
	if (req->state == REQ_PROBING || req->state == REQ_RNR_WAIT || beyond_credits(req, wqe))
		return 1;
	return qp->cc.window.size;
}

struct send_wqe *permit_packet(struct qp *qp)
{
	struct send_wqe *wqe = sq_next(qp);

	return wqe && requester_in_flight(&qp->req) < flight_limit(qp, wqe) ? wqe : NULL;
}

enum permit permit_turn(struct qp *qp, uint32_t room, bool queued, struct quota *quota)
{
	if (!queued && !permit_packet(qp))
		return PERMIT_BLOCKED;
	if (!queued && !permit_is_exempt(qp) && congestion_must_queue(&qp->cc))
		return PERMIT_QUEUE;
	if (queued)
		room = min(room, peer_longest_turn(qp->cc.peer));
	*quota = qp_quota(qp, HALF_REQUESTER, room);
	return quota_is_spent(quota) ? PERMIT_PACED : PERMIT_SEND;
}

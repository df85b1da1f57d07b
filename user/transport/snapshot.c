// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/snapshot.h"

struct qp_progress qp_progress(const struct qp *qp)
{
	const struct requester *req = &qp->req;
	const struct responder *resp = &qp->resp;

	return (struct qp_progress){
		.sq_psn = req->max_psn & XROCE_MASK_24,
		.sends_in_progress = req->tail - req->head,
		.sq_draining = req->draining,
		.awaits_ack = req->unacked != req->max_psn,
		.unacked_psn = req->unacked & XROCE_MASK_24,
		.unacked_since = req->progress_at,
		.retries_left = req->retries,
		.retries_exceeded = req->error == IBV_WC_RETRY_EXC_ERR,
		.peer_not_ready = requester_in_rnr(req),

		.rq_psn = resp->expected_psn,
		.has_accepted = resp->msn || resp->expected_psn != qp->attr.rq_psn,
		.unexpected_psn = resp->unexpected_psn,
		.first_unexpected_at = resp->first_unexpected_at,
		.rq_empty_since = resp->rq_empty_since,
	};
}

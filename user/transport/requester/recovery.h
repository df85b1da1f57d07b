/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Loss recovery on RC, by go-back-N: when the requester sends again, and when it gives up. Each
 * function takes one event to the state machine, the timers and congestion control. Those that can
 * use up the last retry leave the requester in REQ_ERROR when they do.
 */
#ifndef XROCE_TRANSPORT_REQUESTER_RECOVERY_H
#define XROCE_TRANSPORT_REQUESTER_RECOVERY_H

#include "transport/requester/timeout.h"

/* The timeout or the retry counts have been set. */
void recovery_start(struct qp *qp);
/* unacked has advanced by this many packets. */
void recovery_on_ack(struct qp *qp, uint32_t packets);
void recovery_on_sequence_nak(struct qp *qp);
/* A later packet has arrived in place of a READ or atomic response. */
void recovery_on_implied_nak(struct qp *qp);
void recovery_on_rnr_nak(struct qp *qp, uint8_t timer_code);
/* The QP's timer has fired, perhaps for another reason. */
void recovery_on_timer(struct qp *qp);

static inline void recovery_on_send(struct qp *qp, uint64_t psn, bool ack_req)
{
	struct requester *req = &qp->req;

	if (psn == req->unacked && psn >= req->resent_below)
		req->progress_at = qp_now(qp);
	/* Most packets of a burst start no timer. */
	if (psn == req->unacked || ack_req)
		timeout_on_send(qp, psn, ack_req);
}

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/recovery.h"

#include "transport/psn.h"
#include "transport/requester/sendq.h"
#include "transport/requester/timeout.h"
#include "transport/turn.h"

#define RNR_RETRY_FOREVER 7

/* 0.01, 0.02, 0.03, 0.04, 0.06, 0.08 ms and so on, with code 0 as the longest. */
static uint64_t rnr_wait(uint8_t code)
{
	uint32_t step = code ? code : 32;

	return 10 * USEC * (step == 1 ? 1 : (2 + step % 2) << (step / 2 - 1));
}

static void reset_retries(struct qp *qp)
{
	qp->req.retries = qp->attr.retry_cnt;
	qp->req.rnr_retries = qp->attr.rnr_retry;
}

void recovery_start(struct qp *qp)
{
	qp->req.implied_nak_psn = UINT64_MAX;
	reset_retries(qp);
	congestion_restart(&qp->cc);
	timeout_stop(qp);
}

void recovery_on_ack(struct qp *qp, uint32_t packets)
{
	struct requester *req = &qp->req;

	req->progress_at = qp_now(qp);
	req->rnr_until = req->stale_rnr_naks = 0;
	reset_retries(qp);
	requester_event(req, REQ_EV_ACK);
	timeout_on_ack(qp);
	congestion_on_ack(&qp->cc, packets, requester_in_flight(req));
	requester_schedule(qp);
}

static void go_back(struct qp *qp)
{
	struct requester *req = &qp->req;

	req->next = req->head;
	req->psn = req->unacked;
	req->resent_below = req->max_psn;
	req->reads_in_flight = req->probe.sent = 0;
	timeout_stop(qp);
	congestion_release(&qp->cc);
	requester_schedule(qp);
}

/* Returns false, having failed the oldest request, if none is left. */
static bool use_retry(struct qp *qp, const char *symptom)
{
	struct requester *req = &qp->req;

	if (req->retries--)
		return true;
	qp->counters.retries_exceeded++;
	wqe_fail(qp, sq_at(qp, req->head), IBV_WC_RETRY_EXC_ERR,
		 "%s at PSN %u, %u times over (QP %u at %s)", symptom,
		 psn_distance(req->unacked, 0), qp->attr.retry_cnt + 1, qp->attr.dest_qpn,
		 gid_format(&qp->attr.path.flow.dgid).text);
	sq_retire(qp);
	return false;
}

void recovery_on_sequence_nak(struct qp *qp)
{
	/* With nothing in flight, this is a second report of a loss already acted on. */
	if (!requester_in_flight(&qp->req) || !use_retry(qp, "packets were lost"))
		return;
	requester_event(&qp->req, REQ_EV_LOSS);
	timeout_on_loss(qp);
	congestion_on_loss(&qp->cc);
	go_back(qp);
}

/* Every later response in flight shows the same gap, so go back only once for each PSN. */
void recovery_on_implied_nak(struct qp *qp)
{
	if (qp->req.implied_nak_psn == qp->req.unacked)
		return;
	qp->req.implied_nak_psn = qp->req.unacked;
	recovery_on_sequence_nak(qp);
}

/* Returns false, having failed the oldest request, if none is left. */
static bool use_rnr_retry(struct qp *qp)
{
	if (qp->attr.rnr_retry == RNR_RETRY_FOREVER || qp->req.rnr_retries--)
		return true;
	qp->counters.rnr_retries_exceeded++;
	wqe_fail(qp, sq_at(qp, qp->req.head), IBV_WC_RNR_RETRY_EXC_ERR,
		 "the peer has no receive posted, and rnr_retry is %u", qp->attr.rnr_retry);
	sq_retire(qp);
	return false;
}

void recovery_on_rnr_nak(struct qp *qp, uint8_t timer_code)
{
	struct requester *req = &qp->req;

	/* Each probe sent before the first RNR NAK may draw another, which must use no retry. */
	if (req->stale_rnr_naks) {
		req->stale_rnr_naks--;
		return;
	}
	if (!requester_in_flight(req))
		return;
	timeout_on_rnr_nak(qp);
	if (!use_rnr_retry(qp))
		return;
	req->retries = qp->attr.retry_cnt;
	req->stale_rnr_naks = requester_in_rnr(req) ? 0 : req->probe.sent;
	req->rnr_until = qp_now(qp) + rnr_wait(timer_code);
	qp_wake_by(qp, req->rnr_until);
	requester_event(req, REQ_EV_RNR_NAK);
	go_back(qp);
}

static void on_ack_timeout(struct qp *qp)
{
	struct requester *req = &qp->req;

	qp->counters.timeouts++;
	qp_trace(qp, XROCE_TRACE_TIMEOUT, req->retries, psn_distance(req->unacked, 0), 0);
	if (!use_retry(qp, "the peer was silent for a whole ACK timeout"))
		return;
	req->stale_rnr_naks = 0;
	requester_event(req, REQ_EV_ACK_TIMEOUT);
	congestion_on_ack_timeout(&qp->cc);
	go_back(qp);
}

static void on_probe_timeout(struct qp *qp)
{
	requester_event(&qp->req, REQ_EV_PROBE_TIMEOUT);
	congestion_on_probe_timeout(&qp->cc);
	/* A probe does not wait for the shared limits, so leave the peer's queue. */
	list_remove(&qp->req.node);
	requester_schedule(qp);
}

void recovery_on_timer(struct qp *qp)
{
	enum timeout expired = timeout_check(qp);

	if (expired == TIMEOUT_ACK) {
		on_ack_timeout(qp);
		return;
	}
	if (expired == TIMEOUT_PROBE)
		on_probe_timeout(qp);
	timeout_rearm(qp);
	if (qp_now(qp) < qp->req.rnr_until)
		qp_wake_by(qp, qp->req.rnr_until);
}

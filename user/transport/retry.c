// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * When an RC requester sends again, and when it gives up.
 *
 * The standard has one timer, the ACK timeout, which programs set to tens of milliseconds or to
 * seconds. A second, much shorter one sends probes. Probes are ordinary duplicates to the peer, and
 * use up no retries, so the QP is at least as patient as it was asked to be.
 *
 * A queue on the path delays every QP to that peer, also one that has measured nothing yet. Sending
 * again would only lengthen it, so both timers defer to what the other QPs have just measured.
 */
#include "transport/internal.h"

#define WINDOW_INITIAL	  64
#define WINDOW_LIMIT	  256
#define RNR_RETRY_FOREVER 7
/* A software peer can go unscheduled for this long, whatever timeout suited hardware. */
#define ACK_TIMEOUT_MIN (8 * MSEC)
/* However long the queue, a dead peer must be noticed in about the time that was asked for. */
#define ACK_TIMEOUT_STRETCH 4

/* Slack on top of the round trip. With no recent loss, silence is most likely delay. */
#define PROBE_SLACK_LOSSY  (300 * USEC)
#define PROBE_SLACK_CLEAN  (5 * MSEC)
#define PROBE_UNMEASURED   (20 * MSEC)
#define PROBE_BACKOFF_MAX  16
#define PROBE_BACKOFF_KEPT 3 /* some, in case it was the round trip that grew */
#define LOSS_MEMORY	   (2 * SEC)

static uint64_t ack_timeout(const struct qp *qp)
{
	return max(UINT64_C(4096) << qp->attr.timeout, ACK_TIMEOUT_MIN);
}

/* 0.01, 0.02, 0.03, 0.04, 0.06, 0.08 ms and so on, with code 0 as the longest. */
static uint64_t rnr_wait(uint8_t code)
{
	uint32_t step = code ? code : 32;

	return 10 * USEC * (step == 1 ? 1 : (2 + step % 2) << (step / 2 - 1));
}

static uint64_t probe_interval(const struct qp *qp, bool lossy)
{
	const struct rtt *rtt = &qp->req.rtt;

	if (!rtt->smoothed)
		return PROBE_UNMEASURED;
	return rtt->smoothed + max(rtt->smoothed, 4 * rtt->variation) +
	       (lossy ? PROBE_SLACK_LOSSY : PROBE_SLACK_CLEAN);
}

static void take_sample(struct qp *qp)
{
	struct requester *req = &qp->req;
	uint64_t sample = qp_now(qp) - req->timed_at;

	rtt_sample(&req->rtt, sample);
	/* After a probe, the wait may have been for a loss that is this QP's own affair. */
	if (req->last_probe <= req->timed_at)
		peer_measured(qp->peer, sample, qp_now(qp));
	req->timed_at = NEVER;
	req->probe_backoff = 0;
}

static void start_probe_timer(struct qp *qp)
{
	struct requester *req = &qp->req;

	req->probe_due = false;
	req->probe_deadline = qp_now(qp) + (probe_interval(qp, qp_now(qp) < req->lossy_until)
					    << req->probe_backoff);
	qp_wake_by(qp, req->probe_deadline);
}

static void start_timers(struct qp *qp)
{
	qp->req.timers_started = qp_now(qp);
	qp->req.ack_deadline = qp->attr.timeout ? qp_now(qp) + ack_timeout(qp) : NEVER;
	qp_wake_by(qp, qp->req.ack_deadline);
	start_probe_timer(qp);
}

static void stop_timers(struct requester *req)
{
	req->ack_deadline = req->probe_deadline = req->timed_at = NEVER;
	req->probe_due = false;
}

void retry_start(struct qp *qp)
{
	qp->req.retries = qp->attr.retry_cnt;
	qp->req.rnr_retries = qp->attr.rnr_retry;
	window_init(&qp->req.window, WINDOW_INITIAL, WINDOW_LIMIT);
	stop_timers(&qp->req);
}

void retry_sent(struct qp *qp, uint64_t psn, bool solicits_reply)
{
	struct requester *req = &qp->req;

	if (psn == req->unacked)
		start_timers(qp);
	if (psn == req->unacked && psn >= req->resent_below)
		req->progress_at = qp_now(qp);
	/* Only a first transmission gives a round trip that cannot be mistaken. */
	if (solicits_reply && req->timed_at == NEVER && psn >= req->resent_below) {
		req->timed_psn = psn;
		req->timed_at = qp_now(qp);
	}
}

void retry_progress(struct qp *qp, uint32_t packets)
{
	struct requester *req = &qp->req;
	uint64_t now = qp_now(qp);

	if (req->timed_at != NEVER && req->unacked > req->timed_psn)
		take_sample(qp);
	/* An answer hard on the heels of a probe suggests that the probe was needed. */
	if (req->last_probe && now - req->last_probe <= probe_interval(qp, true)) {
		req->lossy_until = now + LOSS_MEMORY;
		req->probe_backoff = min(req->probe_backoff, PROBE_BACKOFF_KEPT);
	}
	req->last_probe = req->probes_sent = req->stale_rnr_naks = 0;
	req->progress_at = now;

	req->retries = qp->attr.retry_cnt;
	req->rnr_retries = qp->attr.rnr_retry;
	req->cautious = req->recovering = false;
	req->rnr_until = 0;
	window_acked(&req->window, packets);
	peer_acked(qp->peer, packets);
	requester_charge(qp, min(req->charged, req->psn - req->unacked));
	if (req->psn == req->unacked)
		stop_timers(req);
	else
		start_timers(qp);
	requester_schedule(qp);
}

static void go_back(struct qp *qp)
{
	struct requester *req = &qp->req;

	req->next = req->head;
	req->psn = req->unacked;
	req->resent_below = req->max_psn;
	req->reads_in_flight = req->probes_sent = 0;
	stop_timers(req);
	requester_charge(qp, 0);
	requester_schedule(qp);
}

static bool use_retry(struct qp *qp, const char *symptom)
{
	struct requester *req = &qp->req;

	if (req->retries--)
		return true;
	req->gave_up = true;
	qp->counters.retries_exceeded++;
	wqe_fail(qp, sq_at(qp, req->head), IBV_WC_RETRY_EXC_ERR,
		 "%s at PSN %u, %u times over (QP %u at %s)", symptom,
		 psn_distance(req->unacked, 0), qp->attr.retry_cnt + 1, qp->attr.dest_qpn,
		 gid_format(&qp->attr.path.flow.dgid).text);
	sq_retire(qp);
	return false;
}

void retry_lost(struct qp *qp)
{
	struct requester *req = &qp->req;

	/* With nothing in flight, this is a second report of a loss already acted on. */
	if (req->psn == req->unacked || !use_retry(qp, "packets were lost"))
		return;
	req->lossy_until = qp_now(qp) + LOSS_MEMORY;
	req->probe_backoff = 0;
	req->after_rnr = false;
	window_lost(&req->window);
	peer_lost(qp->peer, qp_now(qp));
	go_back(qp);
}

void retry_not_ready(struct qp *qp, uint8_t timer_code)
{
	struct requester *req = &qp->req;

	/* The probes that went before the first NAK came may each draw another. */
	if (req->stale_rnr_naks) {
		req->stale_rnr_naks--;
		return;
	}
	if (req->psn == req->unacked)
		return;
	if (req->timed_at != NEVER)
		take_sample(qp);
	if (qp->attr.rnr_retry != RNR_RETRY_FOREVER && !req->rnr_retries--) {
		qp->counters.rnr_retries_exceeded++;
		wqe_fail(qp, sq_at(qp, req->head), IBV_WC_RNR_RETRY_EXC_ERR,
			 "the peer has no receive posted, and rnr_retry is %u", qp->attr.rnr_retry);
		sq_retire(qp);
		return;
	}
	req->retries = qp->attr.retry_cnt;
	req->probe_backoff = 0;
	req->stale_rnr_naks = req->after_rnr ? 0 : req->probes_sent;
	req->after_rnr = req->cautious = true;
	req->rnr_until = qp_now(qp) + rnr_wait(timer_code);
	qp_wake_by(qp, req->rnr_until);
	go_back(qp);
}

void retry_probed(struct qp *qp)
{
	struct requester *req = &qp->req;

	req->last_probe = qp_now(qp);
	req->probes_sent = min(req->probes_sent + 1, UINT8_MAX);
	req->probe_backoff = min(req->probe_backoff + 1, PROBE_BACKOFF_MAX);
	if (req->rtt.smoothed)
		req->timed_at = NEVER;
	start_probe_timer(qp);
}

static void time_out(struct qp *qp)
{
	qp->counters.timeouts++;
	qp_trace(qp, TRACE_TIMEOUT, qp->req.retries, psn_distance(qp->req.unacked, 0), 0);
	if (!use_retry(qp, "the peer was silent for a whole ACK timeout"))
		return;
	qp->req.after_rnr = false;
	qp->req.cautious = true;
	qp->req.stale_rnr_naks = 0;
	window_timed_out(&qp->req.window);
	go_back(qp);
}

static void allow_for_queueing(struct qp *qp)
{
	const struct round_trip *latest = &qp->peer->latest;
	struct requester *req = &qp->req;
	/* A measurement says nothing about packets sent long after it. */
	uint64_t due = min(req->timers_started, latest->measured_at) + 2 * latest->length;
	uint64_t limit = req->timers_started + ACK_TIMEOUT_STRETCH * ack_timeout(qp);

	req->probe_deadline = max(req->probe_deadline, due);
	req->ack_deadline = max(req->ack_deadline, min(due, limit));
}

void retry_expire(struct qp *qp)
{
	struct requester *req = &qp->req;
	uint64_t now = qp_now(qp);

	if (!qp_can_send(qp))
		return;
	if (now >= min(req->ack_deadline, req->probe_deadline))
		allow_for_queueing(qp);
	if (now >= req->ack_deadline) {
		time_out(qp);
		return;
	}
	if (now >= req->probe_deadline) {
		req->probe_deadline = NEVER;
		/* Those packets are in no ring now, and a dead peer must not hold up others. */
		req->probe_due = req->cautious = true;
		peer_silent(qp->peer, now);
		requester_charge(qp, 0);
		list_remove(&req->node);
		requester_schedule(qp);
	}
	qp_wake_by(qp, min(req->ack_deadline, req->probe_deadline));
	if (now < req->rnr_until)
		qp_wake_by(qp, req->rnr_until);
}

/* Its ACKs will be seen late, which says nothing about the path and must not hold up others. */
void retry_suspend(struct qp *qp)
{
	qp->req.timed_at = NEVER;
	requester_charge(qp, 0);
}

/* The ACK may be among the packets that were held back. */
void retry_resume(struct qp *qp)
{
	qp->req.ack_deadline = max(qp->req.ack_deadline, qp_now(qp) + ACK_TIMEOUT_MIN);
}

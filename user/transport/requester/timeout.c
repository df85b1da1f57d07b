// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/timeout.h"

#include "transport/turn.h"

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
#define LOSSY_PERIOD	   (2 * SEC)

static void rtt_sample(struct rtt *rtt, uint64_t sample)
{
	uint64_t error = max(sample, rtt->smoothed) - min(sample, rtt->smoothed);

	if (!rtt->smoothed) {
		*rtt = (struct rtt){ .smoothed = max(sample, 1U), .variation = sample / 2 };
		return;
	}
	rtt->variation = (3 * rtt->variation + error) / 4;
	rtt->smoothed = max((7 * rtt->smoothed + sample) / 8, 1U);
}

static uint64_t ack_timeout(const struct qp *qp)
{
	return max(UINT64_C(4096) << qp->attr.timeout, ACK_TIMEOUT_MIN);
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
	/* A sample that spans a probe may include recovery from a loss, so it is not shared. */
	if (req->probe.sent_at <= req->timed_at)
		congestion_on_rtt(&qp->cc, sample);
	req->timed_at = NEVER;
	req->probe.backoff = 0;
}

static void start_probe_timer(struct qp *qp)
{
	struct requester *req = &qp->req;

	req->probe.due = false;
	req->probe.deadline = qp_now(qp) + (probe_interval(qp, qp_now(qp) < req->probe.lossy_until)
					    << req->probe.backoff);
	qp_wake_by(qp, req->probe.deadline);
}

static void start_timers(struct qp *qp)
{
	if (qp->req.state != REQ_PROBING)
		qp->req.waiting_since = qp_now(qp);
	qp->req.ack_timer.started = qp_now(qp);
	qp->req.ack_timer.deadline = qp->attr.timeout ? qp_now(qp) + ack_timeout(qp) : NEVER;
	qp_wake_by(qp, qp->req.ack_timer.deadline);
	start_probe_timer(qp);
}

void timeout_stop(struct qp *qp)
{
	struct requester *req = &qp->req;

	req->ack_timer.deadline = req->probe.deadline = req->timed_at = NEVER;
	req->probe.due = false;
}

void timeout_on_send(struct qp *qp, uint64_t psn, bool ack_req)
{
	struct requester *req = &qp->req;

	if (psn == req->unacked)
		start_timers(qp);
	/* Karn's rule: the ACK of a retransmitted packet gives no round trip. */
	if (ack_req && req->timed_at == NEVER && psn >= req->resent_below) {
		req->timed_psn = psn;
		req->timed_at = qp_now(qp);
	}
}

static void report_wait(struct qp *qp)
{
	if (qp->req.waiting_since != NEVER)
		congestion_on_answer(&qp->cc, qp_now(qp) - qp->req.waiting_since);
}

void timeout_on_ack(struct qp *qp)
{
	struct requester *req = &qp->req;
	struct probe_timer *probe = &req->probe;
	uint64_t now = qp_now(qp);

	if (req->timed_at != NEVER && req->unacked > req->timed_psn)
		take_sample(qp);
	report_wait(qp);
	/* An answer within one probe interval of a probe is taken as evidence of loss. */
	if (probe->sent_at && now - probe->sent_at <= probe_interval(qp, true)) {
		probe->lossy_until = now + LOSSY_PERIOD;
		probe->backoff = min(probe->backoff, PROBE_BACKOFF_KEPT);
	}
	probe->sent_at = probe->sent = 0;
	if (requester_in_flight(req))
		start_timers(qp);
	else
		timeout_stop(qp);
}

/*
 * A READ that was asked for twice is answered twice, and later requests wait behind it. Probes may
 * draw duplicates too, so this stops when they no longer back off.
 */
void timeout_on_duplicate_response(struct qp *qp)
{
	if (requester_in_flight(&qp->req) && qp->req.probe.backoff < PROBE_BACKOFF_MAX)
		start_timers(qp);
}

void timeout_on_loss(struct qp *qp)
{
	report_wait(qp);
	qp->req.probe.lossy_until = qp_now(qp) + LOSSY_PERIOD;
	qp->req.probe.backoff = 0;
}

void timeout_on_rnr_nak(struct qp *qp)
{
	if (qp->req.timed_at != NEVER)
		take_sample(qp);
	qp->req.probe.backoff = 0;
}

void timeout_on_probe(struct qp *qp)
{
	struct requester *req = &qp->req;

	req->probe.sent_at = qp_now(qp);
	req->probe.sent = min(req->probe.sent + 1, UINT8_MAX);
	req->probe.backoff = min(req->probe.backoff + 1, PROBE_BACKOFF_MAX);
	/* An ACK may now answer either copy, but an ambiguous sample is better than none. */
	if (req->rtt.smoothed)
		req->timed_at = NEVER;
	start_probe_timer(qp);
}

/* It varies, or a QP that retries in step with a crowd could find the queue full every time. */
static uint64_t timeout_limit(const struct qp *qp)
{
	uint64_t started = qp->req.ack_timer.started, seed = started + qp_number(qp);

	return started + ACK_TIMEOUT_STRETCH * ack_timeout(qp) - prng_next(&seed) % ack_timeout(qp);
}

/*
 * A queue on the path delays every QP to that peer, even one that has measured nothing yet. Sending
 * again would lengthen the queue, so both timers wait for twice the peer's latest round trip. Under
 * overload everything is sent twice, and gives none, so the ACK timer also goes by the waits.
 */
static void allow_for_queueing(struct qp *qp)
{
	const struct peer *peer = qp->cc.peer;
	const struct round_trip *latest = &peer->latest;
	struct requester *req = &qp->req;
	/* A measurement says nothing about packets sent long after it. */
	uint64_t due = min(req->ack_timer.started, latest->measured_at) + 2 * latest->length;
	uint64_t limit = timeout_limit(qp);

	req->probe.deadline = max(req->probe.deadline, due);
	due = max(due, req->ack_timer.started + 2 * peer_longest_wait(peer, qp_now(qp)));
	req->ack_timer.deadline = max(req->ack_timer.deadline, min(due, limit));
}

/* A probe would release that ACK, and so look like evidence of loss. */
static void allow_for_held_ack(struct requester *req)
{
	if (requester_in_flight(req) == 1)
		req->probe.deadline = max(req->probe.deadline, req->ack_timer.started + ACK_DELAY +
								       2 * req->rtt.smoothed);
}

static uint64_t next_deadline(const struct requester *req)
{
	return min(req->ack_timer.deadline, req->probe.deadline);
}

enum timeout timeout_check(struct qp *qp)
{
	struct requester *req = &qp->req;
	uint64_t now = qp_now(qp);

	if (now >= next_deadline(req)) {
		allow_for_queueing(qp);
		allow_for_held_ack(req);
	}
	if (now >= req->ack_timer.deadline)
		return TIMEOUT_ACK;
	if (now < req->probe.deadline)
		return TIMEOUT_NONE;
	req->probe.deadline = NEVER;
	req->probe.due = true;
	return TIMEOUT_PROBE;
}

void timeout_rearm(struct qp *qp)
{
	qp_wake_by(qp, next_deadline(&qp->req));
}

/* The QP's ACKs will be seen late, so they give no round trip. */
void timeout_suspend(struct qp *qp)
{
	qp->req.timed_at = qp->req.waiting_since = NEVER;
}

/* The ACK may be among the packets that were held back. */
void timeout_resume(struct qp *qp)
{
	qp->req.waiting_since = NEVER;
	qp->req.ack_timer.deadline = max(qp->req.ack_timer.deadline, qp_now(qp) + ACK_TIMEOUT_MIN);
}

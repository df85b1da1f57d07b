// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Running a plan, and the ways in which that ends. */
#include "round.h"

#include <stdio.h>
#include <stdlib.h>

#include "random.h"
#include "report.h"

/* This long without a completion is a hang. */
#define PATIENCE (30 * SEC)
/* A killed process loses its memory before its sockets. */
#define DEATH_DELAY (10 * SEC)
#define POLL_PAUSE  (500 * USEC)
/* How long to wait for packets that may never come. */
#define LINGER (20 * MSEC)

void complete_with_error(struct round *r, const struct ibv_wc *wc)
{
	const char *status = ibv_wc_status_str(wc->status);
	struct peer *peer = r->s->peer;
	uint64_t deadline = now() + DEATH_DELAY;

	if (!r->stopped && !r->aborts) {
		printf("QP %u: wr_id 0x%jx ended with '%s'\n", wc->qp_num, (uintmax_t)wc->wr_id,
		       status);
		while (!peer->gone && now() < deadline)
			peer_poll(peer, -1, SEC);
		if (!peer->gone)
			fail("QP %u reported '%s', and its peer is alive", wc->qp_num, status);
	}
	if (wc->status != IBV_WC_WR_FLUSH_ERR && wc->status != IBV_WC_REM_ACCESS_ERR &&
	    wc->status != IBV_WC_REM_OP_ERR && wc->status != IBV_WC_RETRY_EXC_ERR)
		fail("QP %u reported '%s', which the loss of a peer does not explain", wc->qp_num,
		     status);
	tally_add(TALLY_flushes, wc->status == IBV_WC_WR_FLUSH_ERR);
	r->stopped = true;
}

static int poll_completions(struct round *r)
{
	struct ibv_wc wcs[16];
	int count = ibv_poll_cq(r->s->cq, ARRAY_SIZE(wcs), wcs);

	check(count >= 0);
	for (int i = 0; i < count; i++)
		(wcs[i].wr_id & WR_ID_RECEIVE ? complete_receive : complete_send)(r, &wcs[i]);
	r->completions += count;
	return count;
}

/* Returns how many completions there were. It may return none before the timeout. */
static int await_completions(struct round *r, uint64_t timeout)
{
	struct session *s = r->s;
	int count = poll_completions(r);
	struct ibv_cq *cq;
	void *context;

	if (count)
		return count;
	if (!s->channel) {
		peer_poll(s->peer, -1, POLL_PAUSE);
		return poll_completions(r);
	}
	check_ok(ibv_req_notify_cq(s->cq, 0));
	count = poll_completions(r);
	if (count || !peer_poll(s->peer, s->channel->fd, timeout))
		return count;
	check_ok(ibv_get_cq_event(s->channel, &cq, &context));
	check(cq == s->cq);
	ibv_ack_cq_events(cq, 1);
	tally_add(TALLY_cq_events, 1);
	return poll_completions(r);
}

static __attribute__((noreturn)) void fail_hung(struct round *r)
{
	uint32_t requests = r->signalled_out, receives = r->receives_out;
	const struct conn *conn = r->s->conns;

	while (conn < r->s->conns + r->s->shape.qps - 1 && !conn->sq_used && !conn->rq.used)
		conn++;
	fail("hang: nothing for %d s, with %u signalled requests and %u receives outstanding, "
	     "first on QP %u; the CQ holds %d",
	     (int)(PATIENCE / SEC), requests, receives, conn->qpn, poll_completions(r));
}

static void run_until(struct round *r, bool (*is_done)(const struct round *r))
{
	uint64_t progress = now();

	while (!is_done(r)) {
		if (await_completions(r, PATIENCE))
			progress = now();
		else if (now() - progress >= PATIENCE)
			fail_hung(r);
	}
}

static bool is_reliable(const struct round *r)
{
	return r->s->shape.type == IBV_QPT_RC;
}

static bool phase_is_done(const struct round *r)
{
	if (r->stopped || r->s->peer->gone)
		return true;
	return !r->requests_left[r->phase] &&
	       !(r->phase == PHASE_TRANSFER && is_reliable(r) && r->receives_left);
}

static void start_phase(struct round *r, enum phase phase)
{
	r->phase = phase;
	for (uint32_t i = 0; i < r->s->shape.qps; i++)
		post_sends(r, &r->s->conns[i]);
}

static bool run_phase(struct round *r, enum phase phase)
{
	start_phase(r, phase);
	run_until(r, phase_is_done);
	return peer_barrier(r->s->peer);
}

static bool is_flushed(const struct round *r)
{
	return !r->signalled_out && (r->s->srq || !r->receives_out);
}

/* Whatever is outstanding must complete, and what has arrived must be right. */
static void flush_and_verify(struct round *r)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	r->stopped = true;
	for (uint32_t i = 0; i < r->s->shape.qps; i++)
		check_ok(ibv_modify_qp(r->s->conns[i].qp, &attr, IBV_QP_STATE));
	run_until(r, is_flushed);
	while (poll_completions(r))
		;
	verify_buffer(r, false);
	/* A window that is still bound would keep the region from being deregistered. */
	for (int i = 0; i < WINDOWS; i++) {
		check_ok(ibv_dealloc_mw(r->s->windows[i]));
		r->s->windows[i] = NULL;
	}
}

static bool run_reliable(struct round *r)
{
	bool windows = r->plan.has_windows;

	if ((windows && !run_phase(r, PHASE_BIND)) || !run_phase(r, PHASE_TRANSFER) ||
	    (windows && !run_phase(r, PHASE_INVALIDATE))) {
		flush_and_verify(r);
		return false;
	}
	/* Nothing is outstanding, so any completion fails. */
	poll_completions(r);
	verify_buffer(r, true);
	return true;
}

static bool run_unreliable(struct round *r)
{
	bool finished = run_phase(r, PHASE_TRANSFER);

	for (uint64_t last = now(); finished && r->receives_left && now() - last < LINGER;)
		if (await_completions(r, LINGER))
			last = now();
	flush_and_verify(r);
	return finished;
}

static bool is_time_to_abort(const struct round *r)
{
	return phase_is_done(r) || r->completions >= r->plan.request_count / 16;
}

static bool peer_has_aborted(const struct round *r)
{
	return phase_is_done(r) || r->s->peer->waiting;
}

static void deregister(struct round *r)
{
	if (r->mr)
		check_ok(ibv_dereg_mr(r->mr));
	r->mr = NULL;
}

/* Once the region or the QPs are gone, the device must neither read nor write the buffer. */
static void abort_round(struct round *r, bool by_deregistering)
{
	struct memory *mem = r->s->mem;

	run_until(r, is_time_to_abort);
	if (by_deregistering)
		deregister(r);
	else
		session_destroy_qps(r->s);
	memory_reset(mem, mem->size, ~r->plan.sides[r->side].pattern);
	peer_barrier(r->s->peer);
	session_destroy_qps(r->s);
	deregister(r);
	memory_verify_all(mem, by_deregistering ? "a buffer after ibv_dereg_mr"
						: "a buffer after ibv_destroy_qp");
	tally_add(TALLY_rounds_aborted, 1);
}

static void run_aborted(struct round *r)
{
	uint32_t side = random_between(&r->s->random, 0, 1);
	bool by_deregistering = random_chance(&r->s->random, 50);

	start_phase(r, PHASE_TRANSFER);
	if (side == r->side) {
		abort_round(r, by_deregistering);
		return;
	}
	run_until(r, peer_has_aborted);
	peer_barrier(r->s->peer);
	flush_and_verify(r);
}

/* Backwards, so that each queue is in the plan's order. */
static void link_queues(struct round *r)
{
	const struct plan_side *ours = &r->plan.sides[r->side];
	struct conn *conns = r->s->conns;

	for (struct conn *conn = conns; conn < conns + r->s->shape.qps; conn++)
		*conn = (struct conn){ conn->qp, conn->qpn, conn->remote_qpn, .sq_used = 0 };
	for (uint32_t i = r->plan.request_count; i--;) {
		struct request *req = &r->plan.requests[i];
		struct conn *conn = &conns[req->qp];

		if (req->side == r->side) {
			req->next = conn->oldest;
			conn->unposted = conn->oldest = req;
			r->requests_left[req->phase]++;
		} else {
			req->next = conn->incoming;
			conn->incoming = req;
		}
	}
	for (uint32_t i = r->receives_left = ours->receive_count; i--;) {
		struct receive *recv = &ours->receives[i];
		struct recv_queue *queue = recv_queue_of(r, &conns[recv->qp]);

		recv->next = queue->oldest;
		queue->unposted = queue->oldest = recv;
	}
}

static void fill_buffer(struct round *r)
{
	const struct plan_side *ours = &r->plan.sides[r->side];
	struct memory *mem = r->s->mem;

	memory_reset(mem, ours->size, ours->pattern);
	for (uint32_t i = 0; i < r->plan.request_count; i++) {
		const struct request *req = &r->plan.requests[i];
		struct sg_list target = sg_single(req->remote, req->length);

		if (req->chained || req->on_counter)
			continue;
		if (req->side == r->side && request_has_payload(req))
			memory_fill(mem, &req->local, req->pattern);
		if (req->side != r->side &&
		    (req->opcode == IBV_WR_RDMA_READ || request_is_atomic(req)))
			memory_fill(mem, &target, req->pattern);
	}
}

/* Relaxed ordering and on-demand paging each change the daemon's way to memory. */
static void register_buffer(struct round *r)
{
	struct session *s = r->s;
	uint64_t random = prng_next(&s->random) + r->side;
	bool relaxed = random_chance(&random, 40);
	/* On a slow processor, thousands of such QPs use up their retries (compatibility.md). */
	bool on_demand = s->shape.profile != PROFILE_MANY && random_chance(&random, 15);

	check(r->mr = ibv_reg_mr(s->pd, s->mem->data, s->mem->size,
				 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | ACCESS_REMOTE |
					 (relaxed ? IBV_ACCESS_RELAXED_ORDERING : 0) |
					 (on_demand ? IBV_ACCESS_ON_DEMAND : 0)));
	tally_add(TALLY_relaxed_regions, relaxed);
	tally_add(TALLY_on_demand_regions, on_demand);
}

static bool prepare(struct round *r)
{
	struct session *s = r->s;
	struct region ours;

	plan_make(&r->plan, &s->shape, prng_next(&s->random), r->aborts);
	check(r->counter_seen = calloc(r->plan.sides[!r->side].counter_adds + 1, sizeof(bool)));
	link_queues(r);
	fill_buffer(r);
	register_buffer(r);
	for (int i = 0; i < 2 * WINDOWS; i++)
		s->window_keys[i % 2][i / 2] = ibv_inc_rkey(s->window_keys[i % 2][i / 2]);
	for (uint32_t i = 0; i < s->shape.qps; i++)
		post_receives(r, &s->conns[i]);
	ours = (struct region){ (uintptr_t)s->mem->data, r->mr->rkey };
	return peer_exchange(s->peer, &ours, &r->remote, sizeof(ours));
}

bool round_run(struct session *s, bool aborts)
{
	struct round r = { .s = s, .side = s->client->side, .aborts = aborts };
	bool finished = false;

	if (!prepare(&r))
		flush_and_verify(&r);
	else if (aborts)
		run_aborted(&r);
	else
		finished = is_reliable(&r) ? run_reliable(&r) : run_unreliable(&r);
	deregister(&r);
	free(r.counter_seen);
	plan_free(&r.plan);
	return finished;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A host's shared receive queue. The daemon keeps the queue and its limit outside the transport, so
 * this plays both. What is tested is when the transport takes receives, and that it returns each.
 */
#include "tests/sim/sim.h"

static void refill(struct timer *timer)
{
	struct host *host = container_of(timer, struct host, srq.refill);
	struct srq *srq = &host->srq;

	while (srq->posted - srq->fetched < srq->depth)
		receive_init(&srq->ring[srq->posted++ % SIM_SRQ_DEPTH], host,
			     GRH_LEN + SIM_SRQ_MESSAGE);
	srq->limit = 1 + below(srq->depth);
}

void srq_start(struct host *host)
{
	struct srq *srq = &host->srq;

	if (srq->depth)
		return;
	srq->depth = one_of(1, 2, 5, SIM_SRQ_DEPTH);
	srq->delay = one_of(USEC, 100 * USEC, 2 * MSEC);
	srq->region = (struct key){
		.value = host->region.value + 0x100,
		.type = KEY_REGION,
		.pd = srq,
		.valid = true,
		.access = IBV_ACCESS_LOCAL_WRITE,
		.iova = host->region.iova,
		.length = host->region.length,
	};
	check(!key_insert(&host->keys, &srq->region));
	timer_init(&srq->refill, refill);
	refill(&srq->refill);
}

/* A program that counts completions knows what is left, to within one receive for each live QP. */
void srq_check(const struct host *host)
{
	uint32_t held = 0;

	for (const struct endpoint *ep = sim.endpoints; ep < sim.endpoints + sim.endpoint_count;
	     ep++)
		if (ep->host == host && has_srq(ep))
			held += ep->qp.resp.has_wqe;
	check(host->srq.fetched == host->srq.completed + held);
}

void srq_take(struct endpoint *ep)
{
	enum xroce_qp_state state = ep->qp.attr.state;
	struct srq *srq = &ep->host->srq;

	/* Only a message takes one. A QP that fails leaves the rest to the others. */
	check(state >= XROCE_QPS_RTR && state != XROCE_QPS_ERR);
	check(ep->recv_completed == ep->recv_posted && ep->recv_posted < SIM_REQUESTS);
	srq_check(ep->host);
	if (srq->fetched == srq->posted)
		return;
	ep->receives[ep->recv_posted++] = srq->ring[srq->fetched++ % SIM_SRQ_DEPTH];
	if (srq->posted - srq->fetched >= srq->limit)
		return;
	srq->limit = 0;
	sim.srq_limits++;
	timer_arm(&sim.timers, &srq->refill, sim.now + below(srq->delay));
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Scenarios for the rules that cut and restore the windows and the DCQCN rate. */
#include <stdio.h>

#include "tests/sim/scenario.h"

/* Returns the QP, which keeps the peer's state alive. */
static struct endpoint *measure_round_trip(uint64_t delay)
{
	struct endpoint *ep = stream(0, 1, IBV_WR_RDMA_WRITE, 0);

	sim.link.delay = delay;
	transfer(ep, IBV_WR_RDMA_WRITE, 1);
	return ep;
}

static void longer_route_is_not_taken_for_a_queue(void)
{
	sim_start(1, 2, 512);
	measure_round_trip(20 * USEC);
	sim_run(sim.now + 11 * SEC);
	sim.link.host_rate = sim.link.port_rate = 3 * GBIT;
	sim.link.delay = 2 * MSEC;
	sim.link.loss = 10;
	expect(finish_crowd(CROWD, IBV_WR_RDMA_WRITE, 4096, 12), 0.5, 1);
}

static void jitter_is_not_taken_for_a_queue(void)
{
	sim_start(1, 2, 512);
	measure_round_trip(20 * USEC);
	sim.link.host_rate = sim.link.port_rate = 40 * GBIT;
	sim.link.delay = 150 * USEC;
	sim.link.loss = 10;
	expect(finish_crowd(CROWD, IBV_WR_RDMA_WRITE, 4096, 12), 0.4, 1);
}

/* Returns the ratio of packets sent to packets needed. */
static double finish_overloaded(uint32_t qps, uint32_t messages)
{
	uint32_t needed = qps * messages * MESSAGE / MTU;
	uint64_t resent = sim.totals.retransmissions;
	double use = finish_crowd(qps, IBV_WR_RDMA_WRITE, MTU, messages);

	printf("%.2f of the bottleneck\n", use);
	return 1 + (double)(sim.totals.retransmissions - resent) / needed;
}

/* The queue is too short to show in the round trip. */
static void heavy_loss_is_taken_for_congestion(void)
{
	sim_start(1, 2, 512);
	sim.link.host_rate = 3 * GBIT;
	sim.link.port_rate = GBIT;
	sim.link.queue_bytes = 48 << 10;
	expect(finish_overloaded(CROWD, 6), 1, 1.6);
}

static void loss_behind_a_queue_is_taken_for_congestion(void)
{
	sim_start(1, 2, 512);
	measure_round_trip(20 * USEC);
	sim.link.host_rate = 2 * GBIT;
	sim.link.port_rate = GBIT;
	sim.link.queue_bytes = 128 << 10;
	expect(finish_overloaded(8, 64), 1, 1.1);
}

/* One round trip shows a queue. Then a QP whose far end is gone probes until it fails. */
static void one_silent_qp_does_not_close_the_peers_window(void)
{
	struct endpoint *ep;

	sim_start(1, 2, 512);
	ep = measure_round_trip(20 * USEC);
	sim.link.delay = MSEC;
	transfer(ep, IBV_WR_RDMA_WRITE, 1);
	ep->may_fail = ep->peer->may_fail = true;
	endpoint_move(ep->peer, XROCE_QPS_ERR);
	transfer(ep, IBV_WR_RDMA_WRITE, 1);
	expect(finish_crowd(CROWD, IBV_WR_RDMA_WRITE, 4096, 4), 0.45, 1);
}

static void lone_qp_is_not_held_to_the_peers_window(void)
{
	struct endpoint *ep;

	sim_start(1, 2, 512);
	ep = measure_round_trip(ROUND_TRIP / 2);
	sim.link.loss = 200;
	transfer(ep, IBV_WR_RDMA_WRITE, 1024);
	sim.link.loss = 0;
	expect(finish_crowd(1, IBV_WR_RDMA_WRITE, 4096, 16), 0.4, 1);
}

/* After an outage the traffic takes a slower path with a short queue. */
static void timeout_restarts_from_a_small_window(void)
{
	struct endpoint *ep;
	uint64_t resent;

	sim_start(1, 2, 512);
	ep = stream(0, 1, IBV_WR_RDMA_WRITE, 64);
	sim_run(sim.now + 2 * MSEC);
	sim.link.loss = 1000;
	sim_run(sim.now + 80 * MSEC);
	sim.link.loss = 0;
	sim.link.port_rate = GBIT;
	sim.link.queue_bytes = 64 << 10;
	resent = ep->qp.counters.retransmissions;
	sim_run(NEVER);
	check(ep->qp.counters.timeouts);
	expect(ep->qp.counters.retransmissions - resent, 0, 600);
	sim_finish();
}

/* The share of its link that a QP uses over the next stretch of time. */
static double link_use(const struct endpoint *ep, uint64_t duration)
{
	uint64_t before = ep->qp.counters.tx_bytes;

	sim_run(sim.now + duration);
	return (double)(ep->qp.counters.tx_bytes - before) * SEC / duration / sim.link.host_rate;
}

static struct endpoint *start_stream(uint32_t messages)
{
	struct endpoint *ep;

	sim_start(1, 2, 512);
	sim.link.host_rate = GBIT;
	sim.link.tx_slots = 8;
	ep = stream(0, 1, IBV_WR_RDMA_WRITE, messages);
	sim_run(sim.now + 10 * MSEC);
	return ep;
}

static void mark_for(uint64_t duration)
{
	sim.link.marking = 1000;
	sim_run(sim.now + duration);
	sim.link.marking = 0;
}

static void rate_limit_ends_without_cnps(void)
{
	struct endpoint *ep = start_stream(32);

	mark_for(MSEC);
	sim_run(sim.now + 600 * MSEC);
	sim.link.host_rate = sim.link.port_rate = 100 * GBIT;
	sim.link.tx_slots = 256;
	post_messages(ep, IBV_WR_RDMA_WRITE, 256);
	expect(link_use(ep, MSEC), 0.9, 1.1);
	sim_finish();
}

/* By the second marks, the limit has risen far above the rate of the link. */
static void cut_starts_near_the_real_rate(void)
{
	struct endpoint *ep = start_stream(SIM_REQUESTS);

	mark_for(40 * USEC);
	sim_run(sim.now + 100 * MSEC);
	mark_for(3 * MSEC);
	expect(link_use(ep, MSEC), 0, 0.7);
	sim_finish();
}

static void burst_of_cnps_keeps_the_target_rate(void)
{
	struct endpoint *ep = start_stream(128);

	mark_for(250 * USEC);
	expect(link_use(ep, 10 * MSEC), 0.8, 1);
	sim_finish();
}

static void idle_time_does_not_lower_the_first_cut(void)
{
	struct endpoint *ep = start_stream(16);

	sim_run(sim.now + 100 * MSEC);
	post_messages(ep, IBV_WR_RDMA_WRITE, 64);
	mark_for(40 * USEC);
	expect(link_use(ep, 10 * MSEC), 0.8, 1);
	sim_finish();
}

static void late_batches_do_not_lower_the_paced_rate(void)
{
	struct endpoint *ep = start_stream(256);

	mark_for(40 * USEC);
	sim.link.host_rate = 10 * GBIT;
	sim.link.tx_slots = 256;
	sim.link.batch_time = 190 * USEC;
	expect(link_use(ep, 20 * MSEC), 0.1, 1);
	sim_finish();
}

const struct scenario congestion_scenarios[] = {
	SCENARIO(longer_route_is_not_taken_for_a_queue),
	SCENARIO(jitter_is_not_taken_for_a_queue),
	SCENARIO(heavy_loss_is_taken_for_congestion),
	SCENARIO(loss_behind_a_queue_is_taken_for_congestion),
	SCENARIO(one_silent_qp_does_not_close_the_peers_window),
	SCENARIO(lone_qp_is_not_held_to_the_peers_window),
	SCENARIO(timeout_restarts_from_a_small_window),
	SCENARIO(rate_limit_ends_without_cnps),
	SCENARIO(cut_starts_near_the_real_rate),
	SCENARIO(burst_of_cnps_keeps_the_target_rate),
	SCENARIO(idle_time_does_not_lower_the_first_cut),
	SCENARIO(late_batches_do_not_lower_the_paced_rate),
	{ 0 },
};

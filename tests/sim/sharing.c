// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Scenarios about rates: congestion, fairness and goodput. They print what they measure. */
#include <stdio.h>

#include "tests/sim/scenario.h"

#define SENDERS 4

/* In bytes a second, over the next stretch of time. */
static double measure(const struct endpoint *ep, uint64_t duration)
{
	uint32_t before = ep->completed;

	sim_run(sim.now + duration);
	check(ep->completed < ep->posted);
	return (double)(ep->completed - before) * MESSAGE * SEC / duration;
}

static void slows_down_and_recovers(uint32_t opcode)
{
	struct endpoint *ep, *source;
	double before, during, after;

	sim_start(1, 2, 512);
	sim.link.host_rate = GBIT;
	sim.link.tx_slots = 8;
	ep = stream(0, 1, opcode, SIM_REQUESTS);
	source = opcode == IBV_WR_RDMA_READ ? ep->peer : ep;
	before = measure(ep, 30 * MSEC);
	check(!source->qp.counters.cnps_received);

	sim.link.marking = 1000;
	sim_run(sim.now + 20 * MSEC);
	during = measure(ep, 30 * MSEC);
	check(source->peer->qp.counters.ecn_marks && source->qp.counters.cnps_received);

	sim.link.marking = 0;
	sim_run(sim.now + 50 * MSEC);
	after = measure(ep, 30 * MSEC);
	printf("%.0f, %.0f and %.0f Mb/s\n", before / 125e3, during / 125e3, after / 125e3);
	check(during < 0.25 * before && after > 0.9 * before);
	sim_finish();
}

static void marks_slow_writes_for_a_while(void)
{
	slows_down_and_recovers(IBV_WR_RDMA_WRITE);
}

static void marks_slow_read_responses_for_a_while(void)
{
	slows_down_and_recovers(IBV_WR_RDMA_READ);
}

/* All endpoints that have posted are at work throughout. */
static void check_shares(uint64_t duration, double least_use)
{
	double sum = 0, squares = 0, count = 0, use, jain;

	sim_run(sim.now + duration);
	for (uint32_t i = 0; i < sim.endpoint_count; i += 2) {
		double share = sim.endpoints[i].completed;

		sum += share;
		squares += share * share;
		count++;
	}
	use = sum * MESSAGE * SEC / duration / sim.link.port_rate;
	jain = sum * sum / (count * squares);
	printf("%.2f of the bottleneck, Jain's index %.3f\n", use, jain);
	check(use >= least_use && jain >= 0.9);
	sim_finish();
}

static void share_a_port(uint32_t mark_bytes)
{
	sim_start(1, SENDERS + 1, 512);
	sim.link.port_rate = GBIT;
	sim.link.queue_bytes = 256 << 10;
	sim.link.mark_bytes = mark_bytes;
	for (uint32_t i = 0; i < SENDERS; i++)
		stream(1 + i, 0, IBV_WR_RDMA_WRITE, 240);
	check_shares(300 * MSEC, 0.8);
}

static void hosts_share_a_port_that_drops(void)
{
	share_a_port(0);
}

static void hosts_share_a_port_that_marks(void)
{
	for (uint32_t kib = 16; kib <= 64; kib *= 2)
		share_a_port(kib << 10);
}

static void qps_share_a_small_budget(void)
{
	sim_start(1, 2, 32);
	for (uint32_t i = 0; i < 16; i++)
		stream(0, 1, IBV_WR_RDMA_WRITE, 32);
	check_shares(15 * MSEC, 0.9);
}

static void turns_fit_a_small_peer_window(void)
{
	const uint32_t size = 10;
	struct peer *peer = NULL;
	uint32_t most = 0;

	sim_start(1, 2, 512);
	for (uint32_t i = 0; i < 16; i++)
		peer = stream(0, 1, IBV_WR_RDMA_WRITE, 32)->qp.cc.peer;
	window_init(&peer->window, size, size);
	sim_run(sim.now + 5 * MSEC);
	for (int i = 0; i < 1000; i++) {
		sim_run(sim.now + 5 * USEC);
		most = max(most, peer->in_flight);
	}
	printf("at most %u packets in flight\n", most);
	check(most >= size && most < size + 4);
	sim_finish();
}

/* A budget that holds nobody back stands for many hosts. Whole turns would take 10 ms a round. */
static void every_reader_soon_hears_something(void)
{
	sim_start(1, 2, 1U << 20);
	sim.link.host_rate = sim.link.port_rate = 100 * GBIT;
	sim.link.batch_time = 100 * USEC;
	sim.hosts[1].busy_until = sim.now + 15 * MSEC;
	for (uint32_t i = 0; i < SIM_ENDPOINTS / 2; i++)
		stream(0, 1, IBV_WR_RDMA_READ, 1);
	sim_run(sim.now + 23 * MSEC);
	for (uint32_t i = 0; i < sim.endpoint_count; i += 2)
		check(sim.endpoints[i].qp.last_heard);
	sim_finish();
}

/* A round takes over two ACK timeouts, so no READ is answered before it has been sent again. */
static void readers_learn_to_wait_for_a_slow_round(void)
{
	struct connection connection = connection_defaults();
	uint64_t timeouts = 0;

	sim_start(1, 2, 1U << 20);
	sim.link.host_rate = GBIT / 40;
	sim.link.tx_slots = 16;
	sim.hosts[1].busy_until = sim.now + 100 * MSEC;
	for (uint32_t i = 0; i < SIM_ENDPOINTS / 2; i++)
		post_messages(endpoint_connect(0, 1, &connection), IBV_WR_RDMA_READ, 1);
	sim_run(NEVER);
	for (uint32_t i = 0; i < sim.endpoint_count; i += 2)
		timeouts += sim.endpoints[i].qp.counters.timeouts;
	printf("%.1f timeouts for each QP\n", 2.0 * timeouts / sim.endpoint_count);
	check(timeouts < 4 * sim.endpoint_count / 2);
	sim_finish();
}

/* Their budgets are together sixteen times the ring. */
static void hosts_overrun_a_slow_receiver(void)
{
	for (uint64_t frame_time = 100 * USEC; frame_time <= 500 * USEC; frame_time += 100 * USEC) {
		sim_start(1, 1 + SENDERS, 512);
		sim.link.rx_slots = 128;
		sim.link.frame_time = frame_time;
		for (uint32_t i = 0; i < SIM_ENDPOINTS / 2; i++)
			stream(1 + i % SENDERS, 0, IBV_WR_RDMA_WRITE, 2);
		sim_finish();
	}
}

static bool lose_acks_for_50_ms(struct endpoint *from, struct packet *pkt)
{
	return from != &sim.endpoints[3] || sim.now > SEC + 50 * MSEC;
}

/* One remote program's memory is slow. The others must not wait for a small window. */
static void slow_remote_qp_is_not_taken_for_overload(void)
{
	struct endpoint *slow, *other;

	sim_start(1, 2, 512);
	other = stream(0, 1, IBV_WR_RDMA_WRITE, 0);
	slow = stream(0, 1, IBV_WR_RDMA_WRITE, 1);
	sim.link.tap = lose_acks_for_50_ms;
	while (slow->completed < slow->posted)
		transfer(other, IBV_WR_RDMA_WRITE, 1);
	check(slow->requests[0].completed_at > SEC + 50 * MSEC);
	check(slow->qp.cc.peer->window.size == 512);
	sim_finish();
}

static void pauses_do_not_keep_the_window_small(void)
{
	struct endpoint *ep;

	sim_start(1, 2, 512);
	ep = stream(0, 1, IBV_WR_RDMA_WRITE, 0);
	for (int i = 0; i < 4; i++) {
		sim.hosts[1].busy_until = sim.now + 50 * MSEC;
		transfer(ep, IBV_WR_RDMA_WRITE, 1);
	}
	check(ep->qp.cc.peer->window.size < 16);
	sim_run(sim.now + SEC);
	transfer(ep, IBV_WR_RDMA_WRITE, 1024);
	check(ep->qp.cc.peer->window.size > 256);
	sim_finish();
}

/* Even their smallest windows are together more than the queue holds. */
static void crowd_shares_a_port_that_drops(void)
{
	for (uint32_t variant = 0; variant < 16; variant++) {
		double use;

		sim_start(1, 2, 512);
		sim.link.port_rate = variant & 1 ? GBIT : GBIT / 10;
		sim.link.queue_bytes = 256 << 10;
		sim.link.mark_bytes = variant & 2 ? 32 << 10 : 0;
		use = finish_crowd(CROWD, variant & 4 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
				   variant & 8 ? 4096 : 1024, 6);
		printf("%.2f of the bottleneck\n", use);
		check(use >= 0.8);
	}
}

/* Most bursts are lost whole, so NAKs alone would shrink the window too slowly. */
static void hundreds_start_at_once(void)
{
	sim_start(1, 2, 512);
	sim.link.host_rate = 5 * GBIT;
	sim.link.port_rate = GBIT / 10;
	sim.link.delay = 100 * USEC;
	sim.link.queue_bytes = 256 << 10;
	check(finish_crowd(SIM_ENDPOINTS / 2, IBV_WR_RDMA_WRITE, 4096, 2) >= 0.8);
}

/* One QP by itself manages a twentieth of this link. */
static void crowd_fills_a_long_link_that_loses_at_random(void)
{
	sim_start(1, 2, 512);
	sim.link.host_rate = sim.link.port_rate = 3 * GBIT;
	sim.link.delay = 2 * MSEC;
	sim.link.loss = 10;
	check(finish_crowd(CROWD, IBV_WR_RDMA_WRITE, 4096, 12) >= 0.5);
}

/* The budget takes 170 ms to drain, and the ACK timeout is 67 ms. */
static void long_queue_is_not_taken_for_loss(void)
{
	for (uint32_t variant = 0; variant < 4; variant++) {
		sim_start(1, 2, 512);
		sim.perfect = true;
		sim.link.port_rate = GBIT / 10;
		sim.link.host_rate = variant & 1 ? GBIT / 10 : GBIT;
		check(finish_crowd(CROWD, variant & 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 4096,
				   2) >= 0.95);
	}
}

static void crowd_notices_a_dead_peer_together(void)
{
	sim_start(1, 2, 512);
	sim.link.port_rate = GBIT;
	sim.link.queue_bytes = 64 << 10;
	for (uint32_t i = 0; i < CROWD; i++)
		stream(0, 1, IBV_WR_RDMA_WRITE, 8)->may_fail = true;
	sim_run(sim.now + 100 * MSEC);
	sim.link.loss = 1000;
	/* Eight timeouts take 537 ms. */
	sim_run(sim.now + SEC);
	for (uint32_t i = 0; i < sim.endpoint_count; i += 2)
		check(sim.endpoints[i].qp.counters.retries_exceeded);
	sim_finish();
}

/* UC needs no budget, so it is always ready to take what room there is. */
static void uc_leaves_room_for_qps_that_wait_for_the_budget(void)
{
	struct connection connection = connection_defaults();

	sim_start(1, 2, 32);
	sim.link.host_rate = GBIT;
	sim.link.tx_slots = 16;
	sim.link.delay = MSEC;
	for (uint32_t i = 0; i < SENDERS; i++)
		stream(0, 1, IBV_WR_RDMA_WRITE, 16);
	connection.service = XROCE_SERVICE_UC;
	connection.attr.mtu = 4096;
	for (uint32_t i = 0; i < SENDERS; i++) {
		struct endpoint *ep = endpoint_connect(0, 1, &connection);

		while (ep->posted < 128)
			post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE,
							.length = unreliable_limit(ep) });
	}
	sim_run(sim.now + 50 * MSEC);
	for (uint32_t i = 0; i < sim.endpoint_count; i += 2)
		check(sim.endpoints[i].qp.counters.tx_packets > 64 &&
		      sim.endpoints[i].completed < sim.endpoints[i].posted);
	sim_finish();
}

static bool lose_cnps_to_the_requester(struct endpoint *from, struct packet *pkt)
{
	return pkt->opcode != XROCE_CNP || from->posted;
}

/* CNPs bring the responder down to the lowest rate, which its ACKs exceed. */
static void acks_run_up_no_debt(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep;

	sim_start(1, 2, 512);
	sim.link.delay = sim.link.batch_time = USEC;
	sim.link.marking = 1000;
	sim.link.tap = lose_cnps_to_the_requester;
	ep = endpoint_connect(0, 1, &connection);
	while (ep->posted < SIM_REQUESTS) {
		post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE });
		sim_run(sim.now + 4 * USEC);
	}
	check(ep->peer->qp.counters.cnps_received);
	post_send(ep->peer, (struct request){ .opcode = IBV_WR_RDMA_WRITE });
	sim_run(sim.now + 20 * USEC);
	check(ep->peer->completed);
	sim_finish();
}

/* A NIC that is slower than the daemon keeps the transmit ring full. Host 0 sends all the data. */
static void share_a_slow_link(uint32_t writers, uint32_t readers, uint32_t tx_slots)
{
	sim_start(1, 2, 512);
	sim.link.host_rate = sim.link.port_rate = GBIT;
	sim.link.tx_slots = tx_slots;
	for (uint32_t i = 0; i < writers; i++)
		stream(0, 1, IBV_WR_RDMA_WRITE, 96);
	for (uint32_t i = 0; i < readers; i++)
		stream(1, 0, IBV_WR_RDMA_READ, 96);
	check_shares(100 * MSEC, 0.9);
}

static void qps_share_a_full_transmit_ring(void)
{
	for (uint32_t tx_slots = 4; tx_slots <= 256; tx_slots *= 8) {
		share_a_slow_link(4, 0, tx_slots);
		share_a_slow_link(0, 4, tx_slots);
		share_a_slow_link(3, 3, tx_slots);
	}
}

/* Both QPs have their first turn in one batch. */
static void short_message_does_not_lengthen_a_turn(void)
{
	struct endpoint *plain, *mixed;

	sim_start(1, 2, 512);
	sim.link.tx_slots = UINT32_MAX;
	plain = stream(0, 1, IBV_WR_RDMA_WRITE, 4);
	mixed = stream(0, 1, IBV_WR_RDMA_WRITE, 0);
	post_send(mixed, (struct request){ .opcode = IBV_WR_RDMA_WRITE, .length = 8 });
	post_messages(mixed, IBV_WR_RDMA_WRITE, 4);
	sim_run(sim.now);
	check(plain->qp.counters.tx_bytes > MESSAGE && mixed->qp.counters.tx_bytes > MESSAGE);
	check(mixed->qp.counters.tx_packets == plain->qp.counters.tx_packets + 1);
	sim_finish();
}

/* One rate governs both a QP's own WRITEs and its responses to the peer's READs. */
static void requests_and_responses_share_a_limited_rate(void)
{
	struct endpoint *writer, *reader;
	uint32_t written, read;

	sim_start(1, 2, 512);
	sim.link.port_rate = GBIT;
	sim.link.mark_bytes = 32 << 10;
	writer = stream(0, 1, IBV_WR_RDMA_WRITE, 256);
	reader = writer->peer;
	post_messages(reader, IBV_WR_RDMA_READ, 256);
	sim_run(sim.now + 100 * MSEC);
	written = writer->completed;
	read = reader->completed;
	printf("%u WRITEs and %u READs\n", written, read);
	check(writer->qp.counters.cnps_received && written > read / 2 && read > written / 2);
	sim_finish();
}

static void many_reads_into_a_short_queue(void)
{
	sim_start(1, 2, 128);
	sim.link.port_rate = GBIT;
	sim.link.queue_bytes = 256 << 10;
	for (uint32_t i = 0; i < 64; i++)
		stream(0, 1, IBV_WR_RDMA_READ, 8);
	sim_finish();
}

static void dead_peer_does_not_hold_the_budget(void)
{
	struct endpoint *dead, *alive;

	sim_start(1, 3, 16);
	sim.hosts[2].busy_until = sim.now + 10 * SEC;
	dead = stream(0, 2, IBV_WR_RDMA_WRITE, 8);
	dead->may_fail = true;
	alive = stream(0, 1, IBV_WR_RDMA_WRITE, 64);
	sim_run(sim.now + 40 * MSEC);
	check(alive->completed == alive->posted && !dead->completed);
	sim_finish();
}

static double goodput(uint32_t opcode, uint32_t loss)
{
	const struct endpoint *ep;

	sim_start(1, 2, 512);
	sim.link.host_rate = sim.link.port_rate = 5 * GBIT;
	sim.link.tx_slots = 16;
	sim.link.loss = loss;
	ep = stream(0, 1, opcode, SIM_REQUESTS);
	sim_finish();
	return 1.0 / (ep->requests[SIM_REQUESTS - 1].completed_at - SEC);
}

static void keeps_goodput(uint32_t opcode)
{
	double clean = goodput(opcode, 0);
	double light = goodput(opcode, 1) / clean, heavy = goodput(opcode, 10) / clean;

	printf("%.2f at 0.1%% loss, %.2f at 1%%\n", light, heavy);
	check(light >= 0.8 && heavy >= 0.5);
}

static void writes_keep_goodput_under_loss(void)
{
	keeps_goodput(IBV_WR_RDMA_WRITE);
}

static void reads_keep_goodput_under_loss(void)
{
	keeps_goodput(IBV_WR_RDMA_READ);
}

const struct scenario sharing_scenarios[] = {
	SCENARIO(marks_slow_writes_for_a_while),
	SCENARIO(marks_slow_read_responses_for_a_while),
	SCENARIO(hosts_share_a_port_that_drops),
	SCENARIO(hosts_share_a_port_that_marks),
	SCENARIO(qps_share_a_small_budget),
	SCENARIO(turns_fit_a_small_peer_window),
	SCENARIO(crowd_shares_a_port_that_drops),
	SCENARIO(hundreds_start_at_once),
	SCENARIO(crowd_fills_a_long_link_that_loses_at_random),
	SCENARIO(long_queue_is_not_taken_for_loss),
	SCENARIO(crowd_notices_a_dead_peer_together),
	SCENARIO(uc_leaves_room_for_qps_that_wait_for_the_budget),
	SCENARIO(acks_run_up_no_debt),
	SCENARIO(qps_share_a_full_transmit_ring),
	SCENARIO(every_reader_soon_hears_something),
	SCENARIO(readers_learn_to_wait_for_a_slow_round),
	SCENARIO(hosts_overrun_a_slow_receiver),
	SCENARIO(pauses_do_not_keep_the_window_small),
	SCENARIO(slow_remote_qp_is_not_taken_for_overload),
	SCENARIO(short_message_does_not_lengthen_a_turn),
	SCENARIO(requests_and_responses_share_a_limited_rate),
	SCENARIO(many_reads_into_a_short_queue),
	SCENARIO(dead_peer_does_not_hold_the_budget),
	SCENARIO(writes_keep_goodput_under_loss),
	SCENARIO(reads_keep_goodput_under_loss),
	{ 0 },
};

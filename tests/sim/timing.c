// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Scenarios for the rules that time probes, timeouts, RNR retries and ACKs. */
#include "tests/sim/scenario.h"

static struct endpoint *connect_with(uint8_t timeout, uint8_t retry_cnt)
{
	struct connection connection = connection_defaults();

	connection.attr.timeout = timeout;
	connection.attr.retry_cnt = retry_cnt;
	return endpoint_connect(0, 1, &connection);
}

static struct endpoint *start_with(uint8_t timeout, uint8_t retry_cnt)
{
	sim_start(1, 2, 512);
	sim.link.delay = ROUND_TRIP / 2;
	return connect_with(timeout, retry_cnt);
}

static void measure_round_trip(struct endpoint *ep)
{
	for (int i = 0; i < 8; i++)
		transfer(ep, IBV_WR_RDMA_WRITE, 1);
}

static void outage(uint64_t duration)
{
	sim.link.loss = 1000;
	sim_run(sim.now + duration);
	sim.link.loss = 0;
}

static void short_timeout_outlasts_a_descheduled_peer(void)
{
	struct endpoint *ep = start_with(1, 0);

	ep->peer->host->busy_until = sim.now + 5 * MSEC;
	transfer(ep, IBV_WR_SEND, 1);
	sim_finish();
}

static void delay_on_a_clean_link_draws_no_probe(void)
{
	struct endpoint *ep = start_with(14, 7);

	measure_round_trip(ep);
	ep->peer->host->busy_until = sim.now + 3 * MSEC;
	transfer(ep, IBV_WR_SEND, 1);
	check(!ep->qp.counters.probes);
	sim_finish();
}

/* How long a QP takes to fail, if it sends this long after another has measured 400 ms. */
static uint64_t time_out_after_long_round_trip(uint64_t pause)
{
	struct endpoint *slow = start_with(20, 7), *ep = connect_with(14, 0);
	uint64_t took;

	sim.link.delay = 200 * MSEC;
	measure_round_trip(slow);
	sim_run(sim.now + pause);
	sim.link.loss = 1000;
	ep->may_fail = true;
	took = transfer(ep, IBV_WR_RDMA_WRITE, 1);
	sim_finish();
	return took;
}

static void long_round_trip_delays_a_timeout_at_most_fourfold(void)
{
	check(time_out_after_long_round_trip(0) < 4 * ACK_TIMEOUT(14) + MSEC);
}

static void old_round_trip_delays_no_timeout(void)
{
	check(time_out_after_long_round_trip(2 * SEC) < ACK_TIMEOUT(14) + MSEC);
}

static struct packet first_request;

static bool keep_first_request(struct endpoint *from, struct packet *pkt)
{
	first_request = *pkt;
	sim.link.tap = NULL;
	return true;
}

/* A copy of a READ arrives after its answer, and answering again takes ten timeouts. */
static void duplicate_responses_are_not_silence(void)
{
	struct endpoint *ep = start_with(14, 0);

	sim.link.tap = keep_first_request;
	transfer(ep, IBV_WR_RDMA_READ, 32);
	sim.link.port_rate = MTU * SEC / (20 * MSEC);
	link_send(ep->host, ep->peer->host, &ep->qp.attr.path.flow, &first_request);
	check(transfer(ep, IBV_WR_RDMA_READ, 1) > 8 * ACK_TIMEOUT(14));
	check(ep->qp.counters.duplicates >= 32);
	sim_finish();
}

/* Each ACK comes just after a probe, and so gives no sample unless the backoff is kept. */
static void probes_stop_when_the_round_trip_grows(void)
{
	struct endpoint *ep = start_with(14, 7);

	measure_round_trip(ep);
	transfer_with_traps(ep, IBV_WR_SEND, (struct trap[2]){ { REQUEST, 3, 1 } });
	sim.link.delay *= 4;
	for (int i = 0; i < 50; i++)
		transfer(ep, IBV_WR_SEND, 1);
	check(ep->qp.counters.probes < 5);
	sim_finish();
}

static void suspension_is_not_taken_for_a_round_trip(void)
{
	struct endpoint *ep = start_with(18, 7);

	measure_round_trip(ep);
	post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE });
	sim_run(sim.now + ROUND_TRIP / 2);
	host_suspend_memory(ep->host, 200 * MSEC);
	sim_run(NEVER);
	check(transfer_with_traps(ep, IBV_WR_SEND, (struct trap[2]){ { REQUEST, 7, 1 } }) <
	      12 * MSEC);
	sim_finish();
}

/* More ACKs are held back than one batch delivers. */
static void suspension_causes_no_timeout(void)
{
	start_with(14, 0);
	for (int i = 0; i < 200; i++)
		post_send(connect_with(14, 0), (struct request){ .opcode = IBV_WR_RDMA_WRITE });
	sim_run(sim.now + ROUND_TRIP / 2);
	host_suspend_memory(&sim.hosts[0], 200 * MSEC);
	sim_finish();
}

static void duplicate_nak_uses_no_retry(void)
{
	struct endpoint *ep = start_with(14, 1);

	sim.link.duplication = 1000;
	transfer_with_traps(ep, IBV_WR_SEND, (struct trap[2]){ { REQUEST, 3, 1 } });
	sim_finish();
}

static bool duplicate_responses(struct endpoint *from, struct packet *pkt)
{
	if (packet_flags(pkt) & XROCE_IS_RESPONSE)
		link_send(from->host, from->peer->host, &from->qp.attr.path.flow, pkt);
	return true;
}

static void duplicate_rnr_nak_uses_no_retry(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep;

	connection.attr.rnr_retry = 1;
	ep = start(&connection);
	sim.link.tap = duplicate_responses;
	post_send(ep, (struct request){ .opcode = IBV_WR_SEND });
	sim_run(sim.now + ROUND_TRIP * 3 / 2);
	post_receives(ep->peer, 1);
	sim_finish();
}

/* The first RNR NAK answers a probe, so the requester expects a second that never comes. */
static void rnr_retries_need_no_probes_after_a_loss(void)
{
	struct endpoint *ep = start_with(14, 7);

	measure_round_trip(ep);
	post_send(ep, (struct request){ .opcode = IBV_WR_SEND });
	outage(MSEC);
	sim_run(sim.now + 200 * MSEC);
	check(ep->qp.counters.probes <= 2);
	post_receives(ep->peer, 1);
	sim_finish();
}

/* The first outage loses probes, and the second lasts through both retries. */
static void rnr_nak_after_a_timeout_is_not_stale(void)
{
	struct endpoint *ep = start_with(14, 2);

	measure_round_trip(ep);
	post_send(ep, (struct request){ .opcode = IBV_WR_SEND });
	outage(30 * MSEC);
	while (!ep->qp.counters.rnr_naks_received)
		sim_run(sim.now + ROUND_TRIP / 4);
	outage(2 * ACK_TIMEOUT(14) - MSEC);
	sim_run(sim.now + SEC);
	post_receives(ep->peer, 1);
	sim_finish();
}

static void rnr_nak_restores_the_retries(void)
{
	struct endpoint *ep = start_with(14, 1);

	measure_round_trip(ep);
	post_send(ep, (struct request){ .opcode = IBV_WR_SEND });
	for (int i = 0; i < 3; i++) {
		sim_run(sim.now + 100 * MSEC);
		outage(80 * MSEC);
	}
	check(ep->qp.counters.timeouts == 3);
	post_receives(ep->peer, 1);
	sim_finish();
}

/* QPs to a host that never answers use up the budget, each until its first probe. */
static void hold_budget(uint32_t qps)
{
	sim.hosts[2].busy_until = sim.now + 10 * SEC;
	while (qps--)
		stream(0, 2, IBV_WR_RDMA_WRITE, 1)->may_fail = true;
}

static void probe_does_not_wait_for_the_budget(void)
{
	struct endpoint *ep;
	uint32_t completed;

	sim_start(1, 3, 16);
	ep = connect_with(14, 7);
	measure_round_trip(ep);
	completed = ep->completed;
	post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE });
	outage(100 * USEC);
	hold_budget(1);
	sim_run(sim.now + 100 * USEC);
	post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE });
	sim_run(sim.now + 12 * MSEC);
	check(ep->completed > completed);
	sim_finish();
}

static void retry_does_not_wait_for_the_budget(void)
{
	sim_start(1, 3, 16);
	hold_budget(CROWD);
	sim_run(sim.now + 8 * ACK_TIMEOUT(14) + MSEC);
	check(sim.endpoints[0].qp.counters.retries_exceeded);
	sim_finish();
}

static void signalled_request_does_not_wait_for_the_burst(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep;

	connection.signal_all = false;
	ep = start(&connection);
	sim.link.host_rate = GBIT / 10;
	for (int i = 1; i <= 24; i++)
		post_send(ep,
			  (struct request){ .opcode = IBV_WR_RDMA_WRITE,
					    .length = MTU,
					    .flags = i == 4 || i == 24 ? IBV_SEND_SIGNALED : 0 });
	sim_run(sim.now + MSEC);
	check(ep->completed == 4);
	sim_finish();
}

static uint64_t first_burst_end;

static bool note_first_burst_end(struct endpoint *from, struct packet *pkt)
{
	if (pkt->ack_req && !first_burst_end)
		first_burst_end = from->qp.req.psn;
	return true;
}

static void long_burst_is_passed_on_at_a_signalled_request(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep;
	uint64_t begin;

	connection.signal_all = false;
	ep = start(&connection);
	ep->qp.cc.window.size = 512;
	begin = ep->qp.req.psn;
	sim.link.tap = note_first_burst_end;
	for (int i = 1; i <= 100; i++)
		post_send(ep,
			  (struct request){ .opcode = IBV_WR_RDMA_WRITE,
					    .length = 64,
					    .flags = i == 70 || i == 100 ? IBV_SEND_SIGNALED : 0 });
	sim_finish();
	check(first_burst_end == begin + 70);
}

/* The link takes 1.13 ms for these two windows. A pause between them would add a round trip. */
static void ack_arrives_before_the_window_is_full(void)
{
	struct endpoint *ep = start_with(14, 7);

	sim.link.host_rate = GBIT;
	sim.link.delay = 100 * USEC;
	check(transfer(ep, IBV_WR_RDMA_WRITE, 128) < 1450 * USEC);
	sim_finish();
}

/* Returns whether the ACK has left, that long after the message arrived. */
static bool ping(struct endpoint *ep, uint64_t wait)
{
	uint64_t sent = ep->peer->qp.counters.tx_packets;

	post_send(ep, (struct request){ .opcode = IBV_WR_SEND });
	post_receives(ep->peer, 1);
	sim_run(sim.now + ROUND_TRIP / 2 + wait);
	return ep->peer->qp.counters.tx_packets != sent;
}

/* Returns whether the ACK left before the answer, which comes 20 us after the message. */
static bool ping_pong(struct endpoint *ep)
{
	bool early = ping(ep, 20 * USEC);

	transfer(ep->peer, IBV_WR_SEND, 1);
	return early;
}

static void ack_leaves_with_a_quick_answer(void)
{
	struct endpoint *ep = start_with(14, 7);

	check(ping_pong(ep));
	for (int i = 0; i < 8; i++)
		check(!ping_pong(ep));
	sim_finish();
}

static void ack_waits_in_vain_only_once(void)
{
	struct endpoint *ep = start_with(14, 7);

	for (int i = 0; i < 8; i++)
		ping_pong(ep);
	transfer(ep, IBV_WR_SEND, 1);
	check(transfer(ep, IBV_WR_SEND, 1) < ROUND_TRIP + 50 * USEC);
	sim_finish();
}

/* As in a collective, where a rank talks to others before it answers. */
static void ack_waits_for_a_later_step(void)
{
	struct endpoint *ep = start_with(14, 7);

	ping_pong(ep);
	check(!ping(ep, 400 * USEC));
	transfer(ep->peer, IBV_WR_SEND, 1);
	sim_finish();
}

/* Each answer depends on the ACK, so it is quick only if that was. */
static void ack_waits_in_vain_ever_more_rarely(void)
{
	struct endpoint *ep = start_with(14, 7);
	int held = 0;

	for (int i = 0; i < 500; i++) {
		if (!ping(ep, 20 * USEC)) {
			held++;
			sim_run(sim.now + 500 * USEC);
		}
		transfer(ep->peer, IBV_WR_SEND, 1);
	}
	check(held == 5);
	sim_finish();
}

/* After a loss on a short link, probes are otherwise sooner than the longest wait of an ACK. */
static void held_ack_draws_no_probe(void)
{
	struct endpoint *ep = start_with(14, 7);
	uint64_t probes;

	sim.link.delay = 10 * USEC;
	measure_round_trip(ep);
	post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE });
	outage(MSEC);
	sim_run(sim.now + 20 * MSEC);
	probes = ep->qp.counters.probes;
	check(probes);
	ping_pong(ep);
	check(!ping(ep, 450 * USEC - ROUND_TRIP / 2));
	transfer(ep->peer, IBV_WR_SEND, 1);
	check(ep->qp.counters.probes == probes);
	sim_finish();
}

/* The packets arrive as 0, 2, 1, 2, 3 and so on. */
static bool let_a_copy_overtake(struct endpoint *from, struct packet *pkt)
{
	static struct packet held;

	if (packet_flags(pkt) & XROCE_IS_RESPONSE || pkt->psn < 1 || pkt->psn > 2)
		return true;
	if (pkt->psn == 1) {
		held = *pkt;
		return false;
	}
	link_send(from->host, from->peer->host, &from->qp.attr.path.flow, pkt);
	link_send(from->host, from->peer->host, &from->qp.attr.path.flow, &held);
	return true;
}

static void gap_filled_within_a_batch_draws_no_nak(void)
{
	struct endpoint *ep = start_with(14, 0);

	sim.link.host_rate = GBIT;
	sim.link.batch_time = 30 * USEC;
	sim.link.tap = let_a_copy_overtake;
	transfer(ep, IBV_WR_RDMA_WRITE, 16);
	check(ep->peer->qp.counters.out_of_sequence && !ep->peer->qp.counters.naks_sent);
	sim_finish();
}

const struct scenario timing_scenarios[] = {
	SCENARIO(short_timeout_outlasts_a_descheduled_peer),
	SCENARIO(delay_on_a_clean_link_draws_no_probe),
	SCENARIO(long_round_trip_delays_a_timeout_at_most_fourfold),
	SCENARIO(old_round_trip_delays_no_timeout),
	SCENARIO(duplicate_responses_are_not_silence),
	SCENARIO(probes_stop_when_the_round_trip_grows),
	SCENARIO(suspension_is_not_taken_for_a_round_trip),
	SCENARIO(suspension_causes_no_timeout),
	SCENARIO(duplicate_nak_uses_no_retry),
	SCENARIO(duplicate_rnr_nak_uses_no_retry),
	SCENARIO(rnr_retries_need_no_probes_after_a_loss),
	SCENARIO(rnr_nak_after_a_timeout_is_not_stale),
	SCENARIO(rnr_nak_restores_the_retries),
	SCENARIO(probe_does_not_wait_for_the_budget),
	SCENARIO(retry_does_not_wait_for_the_budget),
	SCENARIO(signalled_request_does_not_wait_for_the_burst),
	SCENARIO(long_burst_is_passed_on_at_a_signalled_request),
	SCENARIO(ack_arrives_before_the_window_is_full),
	SCENARIO(ack_leaves_with_a_quick_answer),
	SCENARIO(ack_waits_in_vain_only_once),
	SCENARIO(ack_waits_for_a_later_step),
	SCENARIO(ack_waits_in_vain_ever_more_rarely),
	SCENARIO(held_ack_draws_no_probe),
	SCENARIO(gap_filled_within_a_batch_draws_no_nak),
	{ 0 },
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Scenarios for one connection: particular losses, dead peers, missing receives and credits. */
#include "tests/sim/scenario.h"

/*
 * The timeout is a second, and the one retry is for the NAK. The first silence on a link that has
 * lost nothing is taken for delay for some milliseconds; after that, round trips are what counts.
 */
static void recovers(uint32_t opcode, struct trap first, struct trap second)
{
	struct connection connection = connection_defaults();
	const struct trap set[] = { first, second };
	struct endpoint *ep;

	connection.attr.timeout = 18;
	connection.attr.retry_cnt = 1;
	ep = start(&connection);
	for (int round = 0; round < 4; round++) {
		for (int i = 0; i < 8; i++)
			check(transfer(ep, opcode, 8) < 2 * ROUND_TRIP);
		check(transfer_with_traps(ep, opcode, set) <
		      (round ? 0 : 12 * MSEC) + 12 * ROUND_TRIP);
	}
	check(!ep->qp.counters.timeouts);
	sim_finish();
}

static void lost_last_packet(void)
{
	recovers(IBV_WR_SEND, (struct trap){ REQUEST, 7, 1 }, (struct trap){ 0 });
}

static void lost_ack(void)
{
	recovers(IBV_WR_SEND, (struct trap){ ACK, 7, 1 }, (struct trap){ 0 });
}

static void lost_nak(void)
{
	recovers(IBV_WR_RDMA_WRITE, (struct trap){ REQUEST, 3, 1 }, (struct trap){ NAK, 3, 1 });
}

static void lost_retransmission(void)
{
	recovers(IBV_WR_RDMA_WRITE, (struct trap){ REQUEST, 3, 2 }, (struct trap){ 0 });
}

static void lost_read_request(void)
{
	recovers(IBV_WR_RDMA_READ, (struct trap){ REQUEST, 0, 1 }, (struct trap){ 0 });
}

static void lost_last_response(void)
{
	recovers(IBV_WR_RDMA_READ, (struct trap){ RESPONSE, 7, 1 }, (struct trap){ 0 });
}

static void response_lost_twice(void)
{
	recovers(IBV_WR_RDMA_READ, (struct trap){ RESPONSE, 3, 2 }, (struct trap){ 0 });
}

static void lost_atomic_response(void)
{
	recovers(IBV_WR_ATOMIC_FETCH_AND_ADD, (struct trap){ RESPONSE, 0, 1 }, (struct trap){ 0 });
}

/* Each mistake must be reported as what it is, by probes alone, however often the NAK is lost. */
static void lost_fatal_nak(void)
{
	static const struct {
		uint32_t opcode;
		enum fault fault;
		enum ibv_wc_status status;
	} mistakes[] = {
		{ IBV_WR_RDMA_WRITE, FAULT_RKEY, IBV_WC_REM_ACCESS_ERR },
		{ IBV_WR_RDMA_READ, FAULT_RKEY, IBV_WC_REM_ACCESS_ERR },
		{ IBV_WR_RDMA_WRITE, FAULT_REMOTE_UNMAPPED, IBV_WC_REM_OP_ERR },
		{ IBV_WR_RDMA_READ, FAULT_REMOTE_UNMAPPED, IBV_WC_REM_OP_ERR },
		{ IBV_WR_SEND, FAULT_SHORT_RECEIVE, IBV_WC_REM_INV_REQ_ERR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		struct connection connection = connection_defaults();
		const struct request *req;
		struct endpoint *ep;

		connection.attr.timeout = 18;
		connection.attr.retry_cnt = 0;
		ep = start(&connection);
		transfer(ep, IBV_WR_SEND, 1);
		set_traps(ep, (struct trap[2]){ { NAK, 0, 2 } });
		req = post_send(ep, (struct request){ .opcode = mistakes[i].opcode,
						      .length = MTU,
						      .fault = mistakes[i].fault });
		post_receives(ep->peer, 1);
		sim_run(NEVER);
		check(req->status == mistakes[i].status && !ep->qp.counters.timeouts);
		check(ep->peer->qp.counters.naks_sent == 3);
		sim_finish();
	}
}

/* The responder still remembers a READ from 2^24 packets ago, under the PSN now being repeated. */
static void lost_ack_at_the_psn_of_an_ancient_read(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep = start(&connection);
	const struct trap set[2] = { { ACK, 7, 1 } };

	transfer(ep, IBV_WR_RDMA_READ, 1);
	ep->peer->qp.resources[0].psn = ep->qp.req.max_psn + 7;
	transfer_with_traps(ep, IBV_WR_SEND, set);
	check(!ep->qp.counters.timeouts);
	sim_finish();
}

/* Only probes get through, so each brings one packet's progress and no round trip is measured. */
static bool lose_all_but_the_oldest(struct endpoint *from, struct packet *pkt)
{
	return packet_flags(pkt) & XROCE_IS_RESPONSE ||
	       (from->qp.req.probe.due && pkt->psn == from->qp.req.unacked);
}

static void probes_that_are_answered_stay_frequent(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep;

	connection.attr.timeout = 0;
	ep = start(&connection);
	transfer(ep, IBV_WR_SEND, 1);
	sim.link.tap = lose_all_but_the_oldest;
	check(transfer(ep, IBV_WR_SEND, 32) < 32 * (20 * MSEC));
	sim_finish();
}

static void dead_peer_takes_every_timeout(void)
{
	for (uint8_t retry_cnt = 0; retry_cnt <= 7; retry_cnt++) {
		struct connection connection = connection_defaults();
		uint64_t patience = (retry_cnt + 1) * ACK_TIMEOUT(14), took;
		struct endpoint *ep;

		connection.attr.retry_cnt = retry_cnt;
		ep = start(&connection);
		transfer(ep, IBV_WR_SEND, 1);
		sim.link.loss = 1000;
		ep->may_fail = true;
		took = transfer(ep, retry_cnt % 2 ? IBV_WR_RDMA_READ : IBV_WR_SEND, 8);
		check(ep->requests[1].status == IBV_WC_RETRY_EXC_ERR);
		check(took >= patience && took < patience + 100 * USEC);
		check(ep->qp.counters.timeouts == retry_cnt + 1U &&
		      ep->qp.counters.tx_packets < 100);
		sim_finish();
	}
}

static void rnr_waits_as_the_code_says(void)
{
	/* In units of 10 us, from the specification's table. */
	static const uint32_t waits[32] = { 65536, 1,	 2,    3,     4,     6,	    8,	   12,
					    16,	   24,	 32,   48,    64,    96,    128,   192,
					    256,   384,	 512,  768,   1024,  1536,  2048,  3072,
					    4096,  6144, 8192, 12288, 16384, 24576, 32768, 49152 };

	for (uint8_t code = 0; code < 32; code++) {
		struct connection connection = connection_defaults();
		uint32_t retries = (code + 1) % 7;
		uint64_t least = (retries + 1) * (2 * USEC) + retries * waits[code] * (10 * USEC);
		struct endpoint *ep;
		struct request *req;

		connection.attr.min_rnr_timer = code;
		connection.attr.rnr_retry = retries;
		connection.attr.retry_cnt = 0;
		ep = start(&connection);
		sim.link.delay = USEC;
		sim.link.batch_time = 1;
		ep->may_fail = true;
		req = post_send(ep, (struct request){ .opcode = IBV_WR_SEND });
		sim_run(NEVER);
		check(req->status == IBV_WC_RNR_RETRY_EXC_ERR);
		check(req->completed_at - SEC >= least &&
		      req->completed_at - SEC < least + 5 * USEC);
		check(ep->qp.counters.rnr_naks_received == retries + 1);
		check(ep->qp.counters.rnr_retransmissions == retries &&
		      !ep->qp.counters.retransmissions);
		sim_finish();
	}
}

/* The first round trip is longer than a QP that has measured none waits before it probes. */
static void probes_use_up_no_rnr_retries(void)
{
	struct connection connection = connection_defaults();
	const uint64_t round_trip = 30 * MSEC;
	const struct request *req;
	struct endpoint *ep;

	connection.attr.timeout = 18;
	connection.attr.rnr_retry = 6;
	ep = start(&connection);
	sim.link.delay = round_trip / 2;
	ep->may_fail = true;
	req = post_send(ep, (struct request){ .opcode = IBV_WR_SEND });
	sim_run(NEVER);
	check(ep->qp.counters.probes && req->status == IBV_WC_RNR_RETRY_EXC_ERR);
	check(req->completed_at - SEC >= 7 * round_trip);
	sim_finish();
}

static void rnr_retry_7_waits_for_ever(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep = start(&connection);

	post_send(ep, (struct request){ .opcode = IBV_WR_SEND, .length = 8 * MTU });
	sim_run(sim.now + 10 * SEC);
	check(!ep->completed && ep->qp.counters.rnr_naks_received > 1000);
	/* Only the packet that was refused is tried again. */
	check(ep->qp.counters.tx_packets <= 8 + ep->qp.counters.rnr_naks_received);
	post_receives(ep->peer, 1);
	sim_finish();
}

static void rnr_retry_7_outlasts_lost_probes(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep = start(&connection);

	transfer(ep, IBV_WR_SEND, 1);
	post_send(ep, (struct request){ .opcode = IBV_WR_SEND });
	sim.link.loss = 1000;
	sim_run(sim.now + 100 * MSEC);
	sim.link.loss = 0;
	sim_run(sim.now + 3 * SEC);
	check(ep->qp.counters.timeouts == 1 && ep->completed == 1);
	post_receives(ep->peer, 1);
	sim_finish();
}

static void late_answer_does_not_slow_a_neighbours_recovery(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep, *late;

	connection.attr.timeout = 20;
	ep = start(&connection);
	late = endpoint_connect(0, 1, &connection);
	transfer(ep, IBV_WR_SEND, 1);
	post_send(late, (struct request){ .opcode = IBV_WR_RDMA_WRITE });
	sim.link.loss = 1000;
	sim_run(sim.now + 2 * SEC);
	sim.link.loss = 0;
	sim_run(NEVER);
	check(late->completed);
	check(transfer_with_traps(ep, IBV_WR_SEND, (struct trap[2]){ { REQUEST, 7, 1 } }) <
	      12 * MSEC);
	sim_finish();
}

static void credits_are_honoured(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep = start(&connection);

	sim.link.credits = true;
	post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE });
	sim_run(NEVER);
	for (int i = 0; i < 20; i++)
		post_send(ep, (struct request){ .opcode = IBV_WR_SEND, .length = 2 * MTU });
	post_receives(ep->peer, 7);

	/* With no credits one packet goes, and its ACK brings six: enough for seven messages. */
	sim_run(sim.now + ROUND_TRIP / 2);
	check(ep->qp.counters.tx_packets == 1 + 1);
	sim_run(sim.now + 10 * MSEC);
	check(ep->completed == 1 + 7 && !ep->peer->qp.counters.out_of_sequence);

	/* With enough of them, all the rest goes at once. */
	post_receives(ep->peer, 13);
	sim_run(sim.now + MSEC + 4 * ROUND_TRIP);
	check(ep->completed == ep->posted);
	sim_finish();
}

/* An ACK would wake the QP too, so only the time tells whether it went on by itself. */
static void bursts_follow_without_waiting_for_an_ack(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep = start(&connection);

	sim.link.tx_slots = 4;
	check(transfer(ep, IBV_WR_RDMA_WRITE, 32) < ROUND_TRIP * 3 / 2);
	sim_finish();
}

static void local_requests_need_no_packet_to_keep_them_going(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep = start(&connection);

	for (int i = 0; i < 3 * BURST_PACKETS; i++)
		post_send(ep, (struct request){ .opcode = IBV_WR_LOCAL_INV });
	sim_finish();
}

/* The SEND arrives in the same batch, while the WRITE is still waiting to be merged. */
static void failed_write_is_not_blamed_on_the_next_receive(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep = start(&connection);
	const struct request *write;

	ep->may_fail = ep->peer->may_fail = true;
	sim.link.host_rate = sim.link.port_rate = 100000 * GBIT;
	write = post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE,
						.length = 64,
						.fault = FAULT_REMOTE_UNMAPPED });
	post_send(ep, (struct request){ .opcode = IBV_WR_SEND, .length = 64 });
	post_receives(ep->peer, 1);
	sim_run(NEVER);
	check(write->status == IBV_WC_REM_OP_ERR);
	check(ep->peer->receives[0].status == IBV_WC_WR_FLUSH_ERR);
	sim_finish();
}

/* The NAK for the second WRITE would acknowledge the first, whose failure is not yet known. */
static void nak_that_never_left_is_not_repeated(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep = start(&connection);
	const struct request *write;

	write = post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE,
						.length = 64,
						.fault = FAULT_REMOTE_UNMAPPED });
	post_send(ep, (struct request){
			      .opcode = IBV_WR_RDMA_WRITE, .length = 64, .fault = FAULT_RKEY });
	sim.harsh = true;
	ep->peer->host->busy_until = sim.now + 2 * ROUND_TRIP;
	sim_run(sim.now + ROUND_TRIP);
	link_deliver(ep->peer->host);
	check(ep->peer->qp.resp.fatal_nak);
	endpoint_move(ep->peer, XROCE_QPS_ERR);
	sim_run(NEVER);
	check(write->status == IBV_WC_RETRY_EXC_ERR);
	sim_finish();
}

static void failed_write_on_uc_is_counted_and_explained(void)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep;
	struct request *write;

	connection.service = XROCE_SERVICE_UC;
	ep = start(&connection);
	write = post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE, .length = 64 });
	write->remote->unmapped = true;
	sim_run(NEVER);
	check(ep->peer->qp.counters.rx_discards == 1);
	check(strstr(ep->peer->qp.remark, "unmapped or protected"));
	sim_finish();
}

const struct scenario recovery_scenarios[] = {
	SCENARIO(lost_last_packet),
	SCENARIO(lost_ack),
	SCENARIO(lost_nak),
	SCENARIO(lost_fatal_nak),
	SCENARIO(lost_retransmission),
	SCENARIO(lost_read_request),
	SCENARIO(lost_last_response),
	SCENARIO(response_lost_twice),
	SCENARIO(lost_atomic_response),
	SCENARIO(lost_ack_at_the_psn_of_an_ancient_read),
	SCENARIO(probes_that_are_answered_stay_frequent),
	SCENARIO(dead_peer_takes_every_timeout),
	SCENARIO(rnr_waits_as_the_code_says),
	SCENARIO(probes_use_up_no_rnr_retries),
	SCENARIO(rnr_retry_7_waits_for_ever),
	SCENARIO(rnr_retry_7_outlasts_lost_probes),
	SCENARIO(late_answer_does_not_slow_a_neighbours_recovery),
	SCENARIO(credits_are_honoured),
	SCENARIO(bursts_follow_without_waiting_for_an_ack),
	SCENARIO(local_requests_need_no_packet_to_keep_them_going),
	SCENARIO(failed_write_is_not_blamed_on_the_next_receive),
	SCENARIO(nak_that_never_left_is_not_repeated),
	SCENARIO(failed_write_on_uc_is_counted_and_explained),
	{ 0 },
};

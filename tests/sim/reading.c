// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Which requests share a read of the consumer's memory. */
#include "tests/sim/scenario.h"

static struct endpoint *start_with(uint32_t mtu, bool ranges)
{
	struct connection connection = connection_defaults();
	struct endpoint *ep;

	connection.attr.mtu = mtu;
	ep = start(&connection);
	ep->qp.cc.window.size = 512;
	memory_allow_ranges(ep->host, ranges);
	memory_allow_ranges(ep->peer->host, ranges);
	return ep;
}

static struct endpoint *start_with_open_window(void)
{
	return start_with(MTU, false);
}

static struct request *post_write(struct endpoint *ep, uint32_t length)
{
	return post_send(ep, (struct request){ .opcode = IBV_WR_RDMA_WRITE, .length = length });
}

static void post_again(struct endpoint *ep, uint32_t opcode, const struct request *after)
{
	post_send(ep, (struct request){ .opcode = opcode, .after = after });
}

static void messages_with_gaps_between_them_are_read_together(void)
{
	struct endpoint *ep = start_with_open_window();

	for (int i = 0; i < 20; i++) {
		post_write(ep, 20 * (i + 1));
		buffer_create(ep->host, 100, true);
	}
	sim_finish();
	check(ep->host->reads == 1);
}

static const struct host *send_distant_messages(bool ranges)
{
	struct endpoint *ep = start_with(MTU, ranges);

	for (int i = 0; i < 20; i++) {
		post_write(ep, 64);
		buffer_create(ep->host, 4096, true);
	}
	sim_finish();
	check(ep->host->ranges_read == 20);
	return ep->host;
}

static void distant_messages_are_read_apart(void)
{
	check(send_distant_messages(false)->reads == 20);
}

static void distant_messages_share_a_call_that_takes_ranges(void)
{
	check(send_distant_messages(true)->reads == 1);
}

static void send_around_unmapped_gap(struct endpoint *ep)
{
	post_write(ep, 64);
	buffer_create(ep->host, 4096, true);
	post_write(ep, 64);
	buffer_create(ep->host, 100, true)->unmapped = true;
	post_write(ep, 64);
	sim_run(sim.now + MSEC);
	check(ep->completed == 3 && ep->qp.attr.state == XROCE_QPS_RTS);
	sim_finish();
}

static void unmapped_gap_fails_no_message(void)
{
	send_around_unmapped_gap(start_with(MTU, false));
}

static void unmapped_gap_in_a_later_range_fails_no_message(void)
{
	send_around_unmapped_gap(start_with(MTU, true));
}

/* Each from a lower address than the one before. Returns the reads that this takes. */
static uint32_t send_backwards(uint32_t count, uint32_t length, uint32_t gap)
{
	struct endpoint *ep = start_with_open_window();
	struct buffer *slots[SIM_REQUESTS];

	for (uint32_t i = 0; i < count; i++) {
		slots[i] = buffer_create(ep->host, length, true);
		buffer_create(ep->host, gap, true);
	}
	while (count) {
		struct request *req = post_write(ep, length);

		req->local[0] = slots[--count];
		memcpy(buffer_bytes(ep->host, req->local[0]), req->content, length);
	}
	sim_finish();
	return ep->host->reads;
}

static void short_messages_are_read_together_in_any_order(void)
{
	check(send_backwards(20, 64, 0) == 1);
}

static void short_messages_are_read_together_past_the_end_of_a_burst(void)
{
	expect(send_backwards(100, 64, 4000), 2, 10);
}

static void long_message_is_read_each_time_that_it_is_sent(void)
{
	struct endpoint *ep = start_with_open_window();

	post_again(ep, IBV_WR_RDMA_WRITE, post_write(ep, 2 * MTU));
	sim_finish();
	check(ep->host->reads == 2);
}

static const struct host *read_twice(bool ranges)
{
	struct endpoint *ep = start_with(MTU, ranges);
	const struct request *write = post_write(ep, 64);

	post_again(ep, IBV_WR_RDMA_READ, write);
	post_again(ep, IBV_WR_RDMA_READ, write);
	sim.link.batch_time = 30 * USEC;
	sim_finish();
	check(ep->peer->host->ranges_read == 2);
	return ep->peer->host;
}

static void each_read_request_reads_afresh(void)
{
	check(read_twice(false)->reads == 2);
}

static void each_read_request_has_a_range_of_its_own(void)
{
	check(read_twice(true)->reads == 1);
}

static void only_a_few_read_requests_share_a_call(void)
{
	struct endpoint *ep = start_with(MTU, true);
	const struct request *write = post_write(ep, 64);

	for (int i = 0; i < 8; i++)
		post_again(ep, IBV_WR_RDMA_READ, write);
	sim.link.batch_time = 30 * USEC;
	sim_finish();
	check(ep->peer->host->reads == 2);
}

static uint32_t spaced;

static bool count_spaced(struct endpoint *from, struct packet *pkt)
{
	spaced += pkt->is_spaced;
	return true;
}

static void full_packets_of_long_messages_are_spaced(void)
{
	struct endpoint *ep = start_with(4096, true);

	spaced = 0;
	sim.link.tap = count_spaced;
	post_again(ep, IBV_WR_RDMA_READ, post_write(ep, 5 * 4096 + 1));
	sim_finish();
	check(spaced == 10 && ep->host->reads == 1 && ep->peer->host->reads == 1);
}

const struct scenario reading_scenarios[] = {
	SCENARIO(messages_with_gaps_between_them_are_read_together),
	SCENARIO(distant_messages_are_read_apart),
	SCENARIO(distant_messages_share_a_call_that_takes_ranges),
	SCENARIO(unmapped_gap_fails_no_message),
	SCENARIO(unmapped_gap_in_a_later_range_fails_no_message),
	SCENARIO(short_messages_are_read_together_in_any_order),
	SCENARIO(short_messages_are_read_together_past_the_end_of_a_burst),
	SCENARIO(long_message_is_read_each_time_that_it_is_sent),
	SCENARIO(each_read_request_reads_afresh),
	SCENARIO(each_read_request_has_a_range_of_its_own),
	SCENARIO(only_a_few_read_requests_share_a_call),
	SCENARIO(full_packets_of_long_messages_are_spaced),
	{ 0 },
};

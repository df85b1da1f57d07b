// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A peer that behaves like a hardware NIC, in place of host 0's QP. It has no window: it WRITEs at
 * line rate, goes back on a NAK or after a long timeout, and is slowed only by CNPs. As a responder
 * it coalesces its ACKs.
 */
#include "tests/sim/scenario.h"

#define NIC_MTU	       4096
#define NIC_TIMEOUT    ACK_TIMEOUT(18)
#define LINE_RATE      (40 * GBIT)
#define PACKETS	       (SIM_MESSAGE / NIC_MTU) /* in a message */
#define MESSAGES       240
#define ACK_COALESCING (100 * USEC)
/* About what a worker takes to receive a frame, and to write its payload. */
#define FRAME_TIME  500
#define WRITE_TIME  1000
#define WORKER_RATE (NIC_MTU * SEC / (FRAME_TIME + WRITE_TIME))
#define RING_FRAMES 1024

static struct {
	struct endpoint *ep;
	struct buffer *target;
	const uint8_t *content;
	bool obeys_cnps;
	struct dcqcn rate;
	uint32_t next, acked; /* PSNs, from 0 */
	struct timer send, go_back, timeout, ack;
	uint64_t finished_at;
} nic;

static void transmit(const struct packet *pkt)
{
	struct flow flow = nic.ep->path.flow;

	flow.traffic_class = ECN_ECT0;
	link_send(nic.ep->host, nic.ep->peer->host, &flow, pkt);
}

static void send_next(struct timer *timer)
{
	uint32_t nth = nic.next % PACKETS;

	if (nic.next == MESSAGES * PACKETS)
		return;
	transmit(&(struct packet){
		.opcode = !nth		      ? XROCE_WRITE_FIRST
			  : nth < PACKETS - 1 ? XROCE_WRITE_MIDDLE
					      : XROCE_WRITE_LAST,
		.ack_req = nth == PACKETS - 1,
		.dest_qpn = qp_number(&nic.ep->peer->qp),
		.psn = nic.next++,
		.va = buffer_iova(nic.target),
		.rkey = nic.ep->peer->host->region.value,
		.dma_len = SIM_MESSAGE,
		.payload = nic.content + nth * NIC_MTU,
		.len = NIC_MTU,
	});
	dcqcn_allowance(&nic.rate, sim.now, HALF_REQUESTER);
	dcqcn_sent(&nic.rate, sim.now, NIC_MTU);
	timer_arm(&sim.timers, timer, max(nic.ep->host->tx_free_at, nic.rate.next_send));
}

static void go_back(struct timer *timer)
{
	nic.next = nic.acked;
	timer_arm(&sim.timers, &nic.timeout, sim.now + NIC_TIMEOUT);
	timer_arm_by(&sim.timers, &nic.send, max(sim.now, nic.rate.next_send));
}

static bool take_reply(struct endpoint *from, struct packet *pkt)
{
	bool is_nak = pkt->syndrome & XROCE_AETH_KIND_MASK;

	if (pkt->opcode == XROCE_CNP) {
		if (nic.obeys_cnps)
			dcqcn_cut(&nic.rate, sim.now);
		return false;
	}
	check(pkt->opcode == XROCE_ACKNOWLEDGE);
	nic.acked = pkt->psn + !is_nak;
	nic.next = max(nic.next, nic.acked);
	timer_arm(&sim.timers, &nic.timeout, sim.now + NIC_TIMEOUT);
	if (is_nak)
		timer_arm(&sim.timers, &nic.go_back, sim.now + sim.link.delay);
	if (nic.acked == MESSAGES * PACKETS) {
		nic.finished_at = sim.now;
		timer_cancel(&sim.timers, &nic.timeout);
	}
	return false;
}

static void connect_nic(void)
{
	sim_start(1, 2, 512);
	sim.link.host_rate = sim.link.port_rate = LINE_RATE;
	nic = (typeof(nic)){ .ep = stream(0, 1, IBV_WR_RDMA_WRITE, 0) };
}

/* Returns the share of the slower side's rate that was put to good use. */
static double receive_from_nic(uint64_t capacity)
{
	uint64_t begun = sim.now;

	nic.content = random_content();
	nic.target = buffer_create(nic.ep->peer->host, SIM_MESSAGE, false);
	nic.target->writable = true;
	nic.target->content = nic.content;
	nic.rate.measured = LINE_RATE;
	timer_init(&nic.send, send_next);
	timer_init(&nic.go_back, go_back);
	timer_init(&nic.timeout, go_back);
	sim.link.tap = take_reply;
	go_back(&nic.go_back);
	sim_run(NEVER);
	check(nic.finished_at && nic.ep->peer->qp.resp.msn == MESSAGES);
	sim_finish();
	return (double)MESSAGES * SIM_MESSAGE * SEC / (nic.finished_at - begun) / capacity;
}

static void slow_the_receiver(void)
{
	sim.link.frame_time = FRAME_TIME;
	sim.link.write_time = WRITE_TIME;
	sim.link.rx_slots = RING_FRAMES;
	sim.link.rx_marks = true;
}

static void nic_is_slowed_as_the_ring_fills(void)
{
	connect_nic();
	slow_the_receiver();
	nic.obeys_cnps = true;
	expect(receive_from_nic(WORKER_RATE), 0.9, 1);
	check(!sim.totals.out_of_sequence);
}

static void nic_without_ecn_overruns_the_ring_and_goes_on(void)
{
	connect_nic();
	slow_the_receiver();
	expect(receive_from_nic(WORKER_RATE), 0.7, 1);
}

static void nic_that_loses_a_packet_twice_gets_another_nak(void)
{
	connect_nic();
	sim.link.loss = 20;
	expect(receive_from_nic(LINE_RATE), 0.4, 1);
}

static void send_ack(struct timer *timer)
{
	transmit(&(struct packet){ .opcode = XROCE_ACKNOWLEDGE,
				   .dest_qpn = qp_number(&nic.ep->peer->qp),
				   .psn = nic.acked,
				   .syndrome = XROCE_AETH_ACK | XROCE_AETH_NO_CREDITS });
}

/* Host 0's QP executes the requests, and one ACK stands for all that it sends for a while. */
static bool coalesce_acks(struct endpoint *from, struct packet *pkt)
{
	if (pkt->opcode != XROCE_ACKNOWLEDGE)
		return true;
	nic.acked = pkt->psn;
	timer_arm_by(&sim.timers, &nic.ack, sim.now + ACK_COALESCING);
	return false;
}

static void coalesced_acks_keep_the_link_full(void)
{
	struct endpoint *ep;
	uint64_t begun;

	connect_nic();
	ep = nic.ep->peer;
	timer_init(&nic.ack, send_ack);
	sim.link.tap = coalesce_acks;
	begun = sim.now;
	post_messages(ep, IBV_WR_RDMA_WRITE, SIM_REQUESTS);
	sim_run(NEVER);
	check(!ep->qp.counters.retransmissions && !ep->qp.counters.probes);
	expect((double)SIM_REQUESTS * MESSAGE * SEC /
		       (ep->requests[SIM_REQUESTS - 1].completed_at - begun) / LINE_RATE,
	       0.9, 1);
	sim_finish();
}

const struct scenario hardware_scenarios[] = {
	SCENARIO(nic_is_slowed_as_the_ring_fills),
	SCENARIO(nic_without_ecn_overruns_the_ring_and_goes_on),
	SCENARIO(nic_that_loses_a_packet_twice_gets_another_nak),
	SCENARIO(coalesced_acks_keep_the_link_full),
	{ 0 },
};

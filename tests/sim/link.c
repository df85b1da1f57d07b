// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A frame's way: its host's transmit ring, a port of the switch, the wire, the peer's inbox. */
#include <stdlib.h>

#include "link/link.h"
#include "tests/sim/sim.h"

#define ETH_HEADER_LEN 14
#define RX_BUDGET      128

struct transit {
	struct timer timer;
	struct list node;
	struct host *from, *to;
	uint32_t len;
	uint8_t bytes[];
};

static void schedule(struct transit *transit, void (*stage)(struct timer *), uint64_t at)
{
	timer_init(&transit->timer, stage);
	timer_arm(&sim.timers, &transit->timer, at);
}

static struct transit *create(struct host *from, struct host *to, const uint8_t *bytes,
			      uint32_t len)
{
	struct transit *transit = malloc(sizeof(*transit) + len);

	check(transit);
	*transit = (struct transit){ .from = from, .to = to, .len = len };
	memcpy(transit->bytes, bytes, len);
	list_append(&sim.frames, &transit->node);
	return transit;
}

static void destroy(struct transit *transit)
{
	list_remove(&transit->node);
	free(transit);
}

void link_deliver(struct host *host)
{
	bool marks = sim.link.rx_marks && link_ring_is_filling(host->rx_queued, sim.link.rx_slots);

	for (int i = 0; i < RX_BUDGET && !list_empty(&host->inbox); i++) {
		struct transit *transit = list_first(&host->inbox, struct transit, node);
		struct frame frame;

		check(frame_parse(&frame, transit->bytes, transit->len) == FRAME_OK);
		host->rx_queued--;
		host->busy_until += sim.link.frame_time;
		if (marks)
			flow_mark_congestion(&frame.flow);
		if (frame.packet.dest_qpn == XROCE_QPN_GSI)
			session_receive(host, &frame);
		else if (frame.packet.dest_qpn == XROCE_QPN_MULTICAST)
			multicast_receive(host, &frame);
		else
			qp_receive(&sim.endpoints[frame.packet.dest_qpn - FIRST_QPN].qp, &frame);
		destroy(transit);
		sim.activity++;
	}
}

static void arrive(struct timer *timer)
{
	struct transit *transit = container_of(timer, struct transit, timer);

	if (sim.link.rx_slots && transit->to->rx_queued == sim.link.rx_slots) {
		destroy(transit);
		return;
	}
	transit->to->rx_queued++;
	list_remove(&transit->node);
	list_append(&transit->to->inbox, &transit->node);
}

static void propagate(struct transit *transit)
{
	uint64_t held = per_mille(sim.link.holding) ? below(sim.link.hold_time) : 0;

	schedule(transit, arrive, transit->to->port_free_at + sim.link.delay + held);
}

static void mark_congestion(uint8_t *ip)
{
	unsigned int shift = ip[0] >> 4 == 4 ? 0 : 4;

	if (ip[1] >> shift & ECN_MASK)
		ip[1] |= ECN_CE << shift;
}

static uint64_t serialise(uint64_t *free_at, uint32_t len, uint64_t rate)
{
	return *free_at = max(*free_at, sim.now) + len * SEC / rate + 1;
}

static void forward(struct transit *transit)
{
	const struct link *link = &sim.link;
	uint64_t *free_at = &transit->to->port_free_at;
	uint64_t queued = (max(*free_at, sim.now) - sim.now) * link->port_rate / SEC;

	if (per_mille(link->loss) || (link->queue_bytes && queued > link->queue_bytes)) {
		destroy(transit);
		return;
	}
	if (per_mille(link->marking) || (link->mark_bytes && queued > link->mark_bytes))
		mark_congestion(transit->bytes + ETH_HEADER_LEN);
	serialise(free_at, transit->len, link->port_rate);
	propagate(transit);
	if (per_mille(link->duplication))
		propagate(create(transit->from, transit->to, transit->bytes, transit->len));
}

static void reach_switch(struct timer *timer)
{
	struct transit *transit = container_of(timer, struct transit, timer);

	transit->from->tx_queued--;
	if (transit->to) {
		forward(transit);
		return;
	}
	for (uint32_t i = 0; i < sim.host_count; i++)
		forward(create(transit->from, &sim.hosts[i], transit->bytes, transit->len));
	destroy(transit);
}

/* The code for the largest count that the receives posted will cover. */
static uint8_t credit_code(const struct endpoint *ep)
{
	static const uint16_t counts[] = { 0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64 };
	uint8_t code = ARRAY_SIZE(counts) - 1;

	while (counts[code] > ep->recv_posted - ep->recv_fetched)
		code--;
	return code;
}

static void add_to_digest(const uint8_t *bytes, size_t len)
{
	sim.digest ^= sim.now;
	for (size_t i = 0; i < len; i++)
		sim.digest = sim.digest * 0x100000001b3 + bytes[i];
}

/* As in the daemon, the ring has slots beyond those offered to QPs, for what cannot wait. */
void link_send(struct host *from, struct host *to, const struct flow *flow,
	       const struct packet *pkt)
{
	static const struct link_header ethernet = { .len = ETH_HEADER_LEN - 2 };
	uint8_t bytes[XROCE_MAX_FRAME];
	size_t len = frame_build(bytes, &ethernet, flow, pkt);

	add_to_digest(bytes, len - XROCE_ICRC_LEN - ((pkt->len + 3) & ~3U));
	from->tx_queued++;
	schedule(create(from, to, bytes, len), reach_switch,
		 serialise(&from->tx_free_at, len, sim.link.host_rate));
}

static uint32_t room(struct engine *engine, const struct qp *qp)
{
	uint32_t queued = container_of(engine, struct host, engine)->tx_queued;

	return sim.link.tx_slots - min(queued, sim.link.tx_slots);
}

static void send_packet(struct endpoint *from, const struct path *path, const struct packet *sent)
{
	struct host *to = gid_is_multicast(&path->flow.dgid) ? NULL : from->peer->host;
	struct engine *engine = &from->host->engine;
	struct packet pkt = *sent;

	sim.activity++;
	check(pkt.dest_qpn == (to ? qp_number(&from->peer->qp) : XROCE_QPN_MULTICAST));
	check(!to || gid_equal(&path->flow.dgid, &to->gid));
	check(pkt.len <= from->mtu && (is_reliable(from) || !pkt.ack_req));
	/* A QP that is stopping cannot wait to send the ACK that it owes. */
	check(room(engine, &from->qp) || (pkt.opcode == XROCE_ACKNOWLEDGE && from->may_fail));
	if (pkt.opcode == XROCE_ACKNOWLEDGE &&
	    (pkt.syndrome & XROCE_AETH_KIND_MASK) == XROCE_AETH_RNR_NAK) {
		check(from->found_no_receive);
		sim.srq_rnr_naks += has_srq(from);
	}
	if (sim.link.credits && !has_srq(from) &&
	    pkt.syndrome == (XROCE_AETH_ACK | XROCE_AETH_NO_CREDITS))
		pkt.syndrome = XROCE_AETH_ACK | credit_code(from);
	if (!sim.link.tap || sim.link.tap(from, &pkt))
		link_send(from->host, to, &path->flow, &pkt);
}

static void transmit(struct qp *qp, const struct path *path, const struct packet *packets,
		     uint32_t count)
{
	/* First, so that it shows if another packet's payload is there. */
	for (const struct packet *pkt = packets; pkt < packets + count; pkt++) {
		if (!pkt->is_spaced)
			continue;
		check(pkt->len == qp->attr.mtu);
		memset((uint8_t *)pkt->payload - PAYLOAD_HEADROOM, 0, PAYLOAD_HEADROOM);
		memset((uint8_t *)pkt->payload + pkt->len, 0, XROCE_ICRC_LEN);
	}
	for (uint32_t i = 0; i < count; i++)
		send_packet(endpoint_of(qp), path, &packets[i]);
}

/* Frames are built at once. */
static void release_payload(struct engine *engine)
{
}

const struct engine_ops link_ops = { room, transmit, release_payload };

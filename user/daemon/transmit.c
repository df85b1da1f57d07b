// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/transmit.h"

#include <stdlib.h>

#include "daemon/batching.h"
#include "daemon/poller.h"
#include "net/route.h"
#include "observe/capture_frame.h"
#include "uverbs/mcast.h"

/* Room that QPs leave for what cannot wait its turn: MADs, and the last ACK of a QP that stops. */
#define TX_RESERVE 8U
#define TURN_MIN   16U
/* The most delayed packets that one pass sends. */
#define RELEASE_MAX 64

static struct poller *poller_of_engine(struct engine *engine)
{
	return container_of(engine, struct poller, worker.engine);
}

/* NULL while the port is down. The route may be NULL. */
static struct link_queue *wire_queue(const struct sender *sender, const struct port *port,
				     const struct route *route)
{
	if (!port->active || !port->queue_count)
		return NULL;
	if (port->link != XROCE_LINK_UDP)
		return port->queues[sender->index % port->queue_count];
	for (uint32_t i = 0; i < port->queue_count; i++)
		if (!route || port->queues[i]->ifindex == route->ifindex)
			return port->queues[i];
	return NULL;
}

/* Straight to the worker that will want it. */
static struct link_queue *local_queue(const struct sender *sender, uint32_t qpn)
{
	struct worker *owner = qp_table_worker(sender->datapath->host, qpn);

	return &sender->datapath->pollers[owner ? owner->index : sender->index]->mailbox.queue;
}

/* Whatever waits in the outbox may be for this queue. */
static uint32_t room_in(struct link_queue *queue, const struct outbox *box)
{
	uint32_t packets = queue ? queue->ops->room(queue) : UINT32_MAX;

	return packets - min(packets, box->packet_count);
}

/* A turn may overshoot the budget, but by no more than a small receive buffer can take. */
static uint32_t longest_turn(const struct engine *engine)
{
	uint32_t left = engine->budget - min(engine->in_flight, engine->budget);

	return max(left, max(engine->max_in_flight / 4, TURN_MIN));
}

static uint32_t room(struct engine *engine, const struct qp *qp)
{
	struct poller *poller = poller_of_engine(engine);
	struct sender *sender = &poller->sender;
	const struct port *port = container_of(qp, struct verbs_qp, qp)->entry.port;
	const struct route *route = qp->attr.path.route;
	uint32_t wire = UINT32_MAX, local = UINT32_MAX, packets;

	/* A UD QP has no one route, and could need either link. */
	if (!route || !route->local)
		wire = room_in(wire_queue(sender, port, route), &sender->wire);
	if (!route || route->local)
		local = room_in(local_queue(sender, qp->attr.dest_qpn), &sender->looped);
	packets = min(wire, local);
	packets -= min(packets, TX_RESERVE);
	poller->ring_full |= wire <= TX_RESERVE;
	poller->blocked |= !packets;
	return route && route->local ? packets : min(packets, longest_turn(engine));
}

static void capture(const struct link_burst *burst, enum xroce_direction direction,
		    const uint8_t *frame, uint32_t len)
{
	struct observer *observer = burst->capture_arg;

	capture_frame(observer, observer->ports[burst->port].port, direction, frame, len);
}

static void capture_local(const struct link_burst *burst, const uint8_t *frame, uint32_t len)
{
	capture(burst, XROCE_FRAME_LOCAL, frame, len);
}

static void capture_wire(const struct link_burst *burst, const uint8_t *frame, uint32_t len)
{
	capture(burst, XROCE_FRAME_OUT, frame, len);
}

static void add_to_outbox(struct outbox *box, struct destination to, const struct link_burst *burst)
{
	if (box->packet_count + burst->count > LINK_TX_MAX)
		outbox_transmit(box, clock_now());
	outbox_add(box, to, burst);
}

static void send_locally(struct sender *sender, struct route *route, const struct port *port,
			 struct link_burst burst)
{
	struct link_queue *queue = local_queue(sender, burst.packets->dest_qpn);

	burst.port = port->index;
	burst.capture = capture_is_on(burst.capture_arg) ? capture_local : NULL;
	/* A datagram needs its IP header, and a capture needs whole frames. */
	if (queue == &sender->datapath->pollers[sender->index]->mailbox.queue && !burst.capture &&
	    !burst.corrupt && !(packet_flags(burst.packets) & XROCE_HAS_DETH))
		add_to_outbox(&sender->looped, (struct destination){ queue, route }, &burst);
	else
		queue->ops->transmit(queue, &burst, 1);
}

/* Packets for a missing neighbour would wait in the socket's buffer, which all QPs share. */
static bool is_reachable(const struct route *route)
{
	return route->header.len &&
	       (route->port->link != XROCE_LINK_UDP ||
		__atomic_load_n(&route->state, __ATOMIC_RELAXED) == ROUTE_READY);
}

static void send_on_wire(struct sender *sender, struct route *route, struct link_burst burst)
{
	struct port *port = route->port;
	struct link_queue *queue = wire_queue(sender, port, route);

	if (!queue || !is_reachable(route) || burst.packets->len > port->active_mtu) {
		if (port->ifindex)
			__atomic_fetch_add(&port->tx_drops, burst.count, __ATOMIC_RELAXED);
		return;
	}
	burst.port = port->index;
	burst.may_batch = queue->can_batch;
	burst.capture = capture_is_on(burst.capture_arg) ? capture_wire : NULL;
	add_to_outbox(&sender->wire, (struct destination){ queue, route }, &burst);
	sender->unsent_ports |= 1U << port->index;
	/* The ACK then travels while the rest of the turn is being built. */
	if (burst.packets[burst.count - 1].ack_req && sender->wire.packet_count >= BURST_PACKETS)
		transmit_to_wire(sender);
}

/* Either all of the packets fit the port's MTU, or there is only one. */
static void send_burst(struct sender *sender, const struct path *path, const struct packet *packets,
		       uint32_t count, bool corrupt)
{
	const struct host *host = sender->datapath->host;
	struct route *route = path->route;
	struct link_burst burst = {
		.header = &route->header,
		.flow = path->flow,
		.packets = packets,
		.count = count,
		.corrupt = corrupt,
		.capture_arg = host->observer,
	};

	if (route->local) {
		send_locally(sender, route, route->local, burst);
		return;
	}
	if (packets->dest_qpn == XROCE_QPN_MULTICAST &&
	    group_find(host, route->port, &path->flow.dgid))
		send_locally(sender, route, route->port, burst);
	send_on_wire(sender, route, burst);
}

/* A packet that a fault takes, or that is too long for the port, cuts the burst in two. */
static void send_packets(struct sender *sender, struct qp_entry *from, const struct path *path,
			 const struct packet *packets, uint32_t count)
{
	bool has_faults = sender->impairer.host->faults.on_packets;
	uint32_t first = 0;

	for (uint32_t i = 0; i < count; i++) {
		bool taken =
			has_faults && impair_departure(&sender->impairer, from, path, &packets[i]);

		if (!taken && packets[i].len <= path->route->port->active_mtu)
			continue;
		if (i > first)
			send_burst(sender, path, packets + first, i - first, false);
		if (!taken)
			send_burst(sender, path, packets + i, 1, false);
		first = i + 1;
	}
	if (count > first)
		send_burst(sender, path, packets + first, count - first, false);
}

static void transmit(struct qp *qp, const struct path *path, const struct packet *packets,
		     uint32_t count)
{
	send_packets(&poller_of_engine(qp->config.engine)->sender,
		     &container_of(qp, struct verbs_qp, qp)->entry, path, packets, count);
}

static void release_payload(struct engine *engine)
{
	transmit_flush(&poller_of_engine(engine)->sender);
}

const struct engine_ops transmit_ops = { room, transmit, release_payload };

static bool flush_port(const struct sender *sender, const struct port *port)
{
	struct link_queue *queue = wire_queue(sender, port, NULL);
	bool done = true;

	if (port->link != XROCE_LINK_UDP)
		return !queue || queue->ops->flush(queue);
	for (uint32_t i = 0; i < port->queue_count; i++)
		done &= port->queues[i]->ops->flush(port->queues[i]);
	return done;
}

bool transmit_to_wire(struct sender *sender)
{
	if (sender->wire.count)
		outbox_transmit(&sender->wire, clock_now());
	for (uint32_t ports = sender->unsent_ports; ports; ports &= ports - 1) {
		uint32_t index = __builtin_ctz(ports);

		if (flush_port(sender, &sender->datapath->host->net->ports[index]))
			sender->unsent_ports &= ~(1U << index);
	}
	return !sender->unsent_ports;
}

bool transmit_flush(struct sender *sender)
{
	if (sender->looped.count)
		outbox_transmit(&sender->looped, clock_now());
	return transmit_to_wire(sender);
}

static uint32_t room_on(struct sender *sender, const struct route *route, uint32_t dest_qpn)
{
	return route->local ? room_in(local_queue(sender, dest_qpn), &sender->looped)
			    : room_in(wire_queue(sender, route->port, route), &sender->wire);
}

static void send_delayed(struct timer *timer)
{
	struct sender *sender = container_of(timer, struct sender, impairer.line.timer);
	struct delay_line *line = &sender->impairer.line;
	struct held_packet *sent[RELEASE_MAX], *held;
	uint64_t now = clock_now();
	uint32_t count = 0;

	while (count < RELEASE_MAX && (held = delay_line_peek(line)) && held->due.deadline <= now &&
	       room_on(sender, &held->route, held->packet.dest_qpn) > TX_RESERVE) {
		delay_line_remove(line, held);
		if (!impair_held(sender->impairer.host, held))
			send_burst(sender, &held->path, &held->packet, 1, held->why.corrupt);
		sent[count++] = held;
	}
	if (!transmit_flush(sender))
		timer_arm(line->timers, timer, now + BLOCKED_RETRY);
	timer_arm_by(line->timers, timer,
		     max(timers_next(&line->heap), now + (count ? 1 : BLOCKED_RETRY)));
	while (count)
		free(sent[--count]);
}

void sender_init(struct sender *sender, struct datapath *datapath, struct timers *timers,
		 int worker)
{
	sender->datapath = datapath;
	sender->index = max(worker, 0);
	sender->impairer.host = datapath->host;
	sender->impairer.seed_offset = worker;
	sender->impairer.line.timers = timers;
	timer_init(&sender->impairer.line.timer, send_delayed);
}

void sender_destroy(struct sender *sender)
{
	delay_line_clear(&sender->impairer.line);
}

bool transmit_mads(struct sender *sender, const struct path *path, const struct packet *packets,
		   uint32_t count)
{
	if (room_on(sender, path->route, packets->dest_qpn) < count)
		return false;
	send_packets(sender, NULL, path, packets, count);
	outbox_transmit(&sender->wire, clock_now());
	return true;
}

void transmit_probe(struct sender *sender, const struct path *path)
{
	struct route *route = path->route;
	struct link_queue *queue = wire_queue(sender, route->port, route);
	struct observer *observer = sender->datapath->host->observer;
	struct link_burst burst = {
		.header = &route->header,
		.flow = path->flow,
		.port = route->port->index,
		.capture = capture_is_on(observer) ? capture_wire : NULL,
		.capture_arg = observer,
	};

	/* Only traffic repeats a probe, or connecting to a dead peer would back it off. */
	if (!route->local && queue && queue->can_batch && is_reachable(route) &&
	    !counter_read(&route->batching.unanswered))
		batching_probe(route, queue, &burst, clock_now());
}

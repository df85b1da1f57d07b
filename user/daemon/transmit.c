// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/transmit.h"

#include "daemon/poller.h"
#include "net/route.h"
#include "observe/capture_frame.h"
#include "uverbs/mcast.h"

/* Room that QPs leave for what cannot wait its turn: MADs, and the last ACK of a QP that stops. */
#define TX_RESERVE 8U

static struct poller *poller_of_engine(struct engine *engine)
{
	return container_of(engine, struct poller, worker.engine);
}

/* NULL while the port is down. */
static struct link_queue *wire_queue(const struct sender *sender, const struct port *port)
{
	return port->active && port->queue_count ? port->queues[sender->index % port->queue_count]
						 : NULL;
}

/* Straight to the worker that will want it. */
static struct link_queue *local_queue(const struct sender *sender, uint32_t qpn)
{
	struct worker *owner = qp_table_worker(sender->datapath->host, qpn);

	return &sender->datapath->pollers[owner ? owner->index : sender->index]->mailbox.queue;
}

static uint32_t room_in(struct link_queue *queue)
{
	return queue ? queue->ops->room(queue) : UINT32_MAX;
}

static uint32_t room(struct engine *engine, const struct qp *qp)
{
	struct poller *poller = poller_of_engine(engine);
	const struct port *port = container_of(qp, struct verbs_qp, qp)->entry.port;
	const struct route *route = qp->attr.path.route;
	/* A UD QP has no one route, and could need either link. */
	uint32_t wire = room_in(route && route->local ? NULL : wire_queue(&poller->sender, port));
	uint32_t local = room_in(
		route && !route->local ? NULL : local_queue(&poller->sender, qp->attr.dest_qpn));
	uint32_t packets = min(wire, local);

	packets -= min(packets, TX_RESERVE);
	poller->ring_full |= wire <= TX_RESERVE;
	poller->blocked |= !packets;
	return packets;
}

static void capture(const struct link_batch *batch, enum xroce_direction direction,
		    const uint8_t *frame, uint32_t len)
{
	struct observer *observer = batch->capture_arg;

	capture_frame(observer, observer->ports[batch->port].port, direction, frame, len);
}

static void capture_local(const struct link_batch *batch, const uint8_t *frame, uint32_t len)
{
	capture(batch, XROCE_FRAME_LOCAL, frame, len);
}

static void capture_wire(const struct link_batch *batch, const uint8_t *frame, uint32_t len)
{
	capture(batch, XROCE_FRAME_OUT, frame, len);
}

static void send_locally(struct sender *sender, const struct port *port, struct link_batch batch)
{
	struct link_queue *queue = local_queue(sender, batch.packets->dest_qpn);

	batch.port = port->index;
	batch.capture = capture_is_on(batch.capture_arg) ? capture_local : NULL;
	/* The mailbox counts what it has no room for. */
	queue->ops->transmit(queue, &batch);
}

static void send_on_wire(struct sender *sender, struct port *port, struct link_batch batch)
{
	struct link_queue *queue = wire_queue(sender, port);
	uint32_t sent = 0;

	batch.port = port->index;
	batch.capture = capture_is_on(batch.capture_arg) ? capture_wire : NULL;
	if (queue && batch.header->len && batch.packets->len <= port->active_mtu)
		sent = queue->ops->transmit(queue, &batch);
	if (sent)
		sender->unsent_ports |= 1U << port->index;
	if (sent < batch.count && port->ifindex)
		__atomic_fetch_add(&port->tx_drops, batch.count - sent, __ATOMIC_RELAXED);
}

/* Either all of the packets fit the port's MTU, or there is only one. */
static void send_batch(struct sender *sender, const struct path *path, const struct packet *packets,
		       uint32_t count)
{
	const struct host *host = sender->datapath->host;
	const struct route *route = path->route;
	struct link_batch batch = {
		.header = &route->header,
		.flow = &path->flow,
		.packets = packets,
		.count = count,
		.capture_arg = host->observer,
	};

	if (route->local) {
		send_locally(sender, route->local, batch);
		return;
	}
	if (packets->dest_qpn == XROCE_QPN_MULTICAST &&
	    group_find(host, route->port, &path->flow.dgid))
		send_locally(sender, route->port, batch);
	send_on_wire(sender, route->port, batch);
}

/* A packet that is lost on purpose, or is too long for the port, cuts the batch in two. */
static void send_packets(struct sender *sender, const struct path *path,
			 const struct packet *packets, uint32_t count)
{
	uint32_t first = 0;

	for (uint32_t i = 0; i < count; i++) {
		bool lost = faults_drop(&sender->faults);

		if (!lost && packets[i].len <= path->route->port->active_mtu)
			continue;
		if (i > first)
			send_batch(sender, path, packets + first, i - first);
		if (!lost)
			send_batch(sender, path, packets + i, 1);
		first = i + 1;
	}
	if (count > first)
		send_batch(sender, path, packets + first, count - first);
}

static void transmit(struct engine *engine, const struct path *path, const struct packet *packets,
		     uint32_t count)
{
	send_packets(&poller_of_engine(engine)->sender, path, packets, count);
}

const struct engine_ops transmit_ops = { .room = room, .transmit = transmit };

bool transmit_flush(struct sender *sender)
{
	for (uint32_t ports = sender->unsent_ports; ports; ports &= ports - 1) {
		uint32_t index = __builtin_ctz(ports);
		struct link_queue *queue =
			wire_queue(sender, &sender->datapath->host->net->ports[index]);

		if (!queue || queue->ops->flush(queue))
			sender->unsent_ports &= ~(1U << index);
	}
	return !sender->unsent_ports;
}

bool transmit_mad(struct sender *sender, const struct path *path, const struct packet *pkt)
{
	const struct route *route = path->route;

	if (!room_in(route->local ? local_queue(sender, pkt->dest_qpn)
				  : wire_queue(sender, route->port)))
		return false;
	send_packets(sender, path, pkt, 1);
	return true;
}

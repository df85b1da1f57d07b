// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/transmit.h"

#include "daemon/daemon.h"
#include "daemon/poller.h"
#include "link/xdp/xsk.h"
#include "net/route.h"
#include "uverbs/mcast.h"
#include "wire/icrc.h"

/* Room that QPs leave for what cannot wait its turn: MADs, and the last ACK of a QP that stops. */
#define TX_RESERVE 8U

static struct worker *worker_of_engine(struct engine *engine)
{
	return container_of(engine, struct worker, lane.engine);
}

/* NULL while the port is down. */
static struct xsk *tx_socket(const struct sender *sender, const struct port *port)
{
	return port->active && port->xsk_count ? port->xsks[sender->index % port->xsk_count] : NULL;
}

/* Straight to the worker that will want it. */
static struct mailbox *local_mailbox(const struct sender *sender, uint32_t qpn)
{
	struct lane *lane = host_find_lane(&sender->daemon->host, qpn);

	return lane ? &worker_of_lane(lane)->mailbox
		    : &sender->daemon->workers[sender->index]->mailbox;
}

static uint32_t room(struct engine *engine, const struct qp *qp)
{
	struct worker *worker = worker_of_engine(engine);
	struct xsk *xsk =
		tx_socket(&worker->sender, container_of(qp, struct verbs_qp, qp)->ctx->port);
	const struct route *route = qp->attr.path.route;
	uint32_t packets = UINT32_MAX;

	/* A UD QP has no one route, and could need either. */
	if (xsk && !(route && route->local))
		packets = xsk_tx_room(xsk);
	worker->ring_full |= packets <= TX_RESERVE;
	if (!route || route->local) {
		uint32_t letters = mailbox_room(local_mailbox(&worker->sender, qp->attr.dest_qpn));

		packets = min(packets, letters);
	}
	packets -= min(packets, TX_RESERVE);
	worker->blocked |= !packets;
	return packets;
}

static void send_locally(struct sender *sender, const struct port *port, const struct path *path,
			 const struct packet *pkt)
{
	struct mailbox *box = local_mailbox(sender, pkt->dest_qpn);
	struct letter *letter = mailbox_reserve(box);

	if (!letter)
		return;
	letter->len = frame_build(letter->frame, &path->route->link, &path->flow, pkt);
	letter->port = port->index;
	letter->flags = LETTER_LOCAL;
	if (daemon_captures(sender->daemon)) {
		frame_seal(letter->frame, letter->len, &path->route->link);
		capture_frame(sender->daemon, port, XROCE_FRAME_LOCAL, letter->frame, letter->len);
	}
	mailbox_commit(box);
}

static void send_on_wire(struct sender *sender, const struct path *path, const struct packet *pkt)
{
	const struct route *route = path->route;
	struct xsk *xsk = tx_socket(sender, route->port);
	uint8_t *frame = xsk && route->link.len && pkt->len <= route->port->active_mtu
				 ? xsk_tx_reserve(xsk)
				 : NULL;
	size_t len;

	if (!frame) {
		if (route->port->ifindex)
			counter_inc(&sender->daemon->devices[route->port->index].tx_drops);
		return;
	}
	len = frame_build(frame, &route->link, &path->flow, pkt);
	frame_seal(frame, len, &route->link);
	if (daemon_captures(sender->daemon))
		capture_frame(sender->daemon, route->port, XROCE_FRAME_OUT, frame, len);
	xsk_tx_commit(xsk, len);
	sender->unsent_ports |= 1U << route->port->index;
}

static void send_packet(struct sender *sender, const struct path *path, const struct packet *pkt)
{
	const struct route *route = path->route;
	double loss = sender->daemon->options->loss;

	if (loss > 0 && (prng_next(&sender->loss_state) >> 11) * 0x1p-53 < loss)
		return;
	if (route->local) {
		send_locally(sender, route->local, path, pkt);
		return;
	}
	if (pkt->dest_qpn == XROCE_QPN_MULTICAST &&
	    group_find(&sender->daemon->host, route->port, &path->flow.dgid))
		send_locally(sender, route->port, path, pkt);
	send_on_wire(sender, path, pkt);
}

static void transmit(struct engine *engine, const struct path *path, const struct packet *pkt)
{
	send_packet(&worker_of_engine(engine)->sender, path, pkt);
}

const struct engine_ops transmit_ops = { .room = room, .transmit = transmit };

bool transmit_flush(struct sender *sender)
{
	for (uint32_t ports = sender->unsent_ports; ports; ports &= ports - 1) {
		uint32_t index = __builtin_ctz(ports);
		struct xsk *xsk = tx_socket(sender, &sender->daemon->net.ports[index]);

		if (!xsk || xsk_tx_kick(xsk))
			sender->unsent_ports &= ~(1U << index);
	}
	return !sender->unsent_ports;
}

static struct sender *mad_sender(struct host *host)
{
	return &container_of(host, struct daemon, host)->mad_sender;
}

bool transmit_mad(struct host *host, const struct path *path, const struct packet *pkt)
{
	struct sender *sender = mad_sender(host);
	struct xsk *xsk = tx_socket(sender, path->route->port);

	if (path->route->local ? !mailbox_room(local_mailbox(sender, pkt->dest_qpn))
			       : xsk && !xsk_tx_room(xsk))
		return false;
	send_packet(sender, path, pkt);
	return true;
}

bool transmit_flush_mads(struct host *host)
{
	return transmit_flush(mad_sender(host));
}

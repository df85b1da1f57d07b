// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Frames between the sockets, the mailboxes and the QPs. */
#include "base/log.h"
#include "daemon/daemon.h"
#include "net/route.h"
#include "net/xsk.h"
#include "verbs/mcast.h"
#include "wire/icrc.h"

/* Room that QPs leave for what cannot wait its turn: MADs, and the last ACK of a QP that stops. */
#define TX_RESERVE 8U

/* A frame on its way in. */
struct arrival {
	struct worker *worker;
	struct port *port;
	uint8_t flags; /* enum letter_flag */
	const uint8_t *data;
	uint32_t len;
	struct frame frame;
};

static struct worker *owner_of(const struct verbs_qp *qp)
{
	return container_of(qp->ctx->lane, struct worker, lane);
}

static void forward(const struct arrival *in, struct mailbox *box)
{
	mailbox_put(box, in->data, in->len, in->port->index, in->flags | LETTER_FORWARDED);
}

static void deliver(const struct arrival *in, struct verbs_qp *qp)
{
	if (in->flags & LETTER_LOCAL || in->frame.packet.dest_qpn == XROCE_QPN_MULTICAST) {
		qp->untallied.rx_packets++;
		qp->untallied.rx_bytes += packet_wire_len(&in->frame.packet);
	}
	qp_receive(&qp->qp, &in->frame);
}

static void deliver_to_group(const struct arrival *in)
{
	const struct group *group =
		group_find(&in->worker->daemon->host, in->port, &in->frame.flow.dgid);
	uint64_t told = in->flags & LETTER_FORWARDED ? UINT64_MAX : 0;
	struct verbs_qp *qp;

	if (!group)
		return;
	table_for_each(qp, &group->qps) {
		struct worker *owner = owner_of(qp);

		if (owner == in->worker)
			deliver(in, qp);
		else if (!(told & UINT64_C(1) << owner->index))
			forward(in, &owner->mailbox);
		told |= UINT64_C(1) << owner->index;
	}
}

/* For frames above --icrc-xdp-max. XDP has counted them as received, so take a bad one back. */
static bool icrc_holds(const struct arrival *in)
{
	struct daemon *daemon = in->worker->daemon;
	uint32_t xdp_max = daemon->options->icrc_xdp_max;
	struct xroce_qp_stats correction;

	if (!xdp_max || in->len <= xdp_max || in->flags ||
	    icrc_valid(in->frame.ip, in->frame.ip_len))
		return true;
	correction = (struct xroce_qp_stats){
		.qpn = in->frame.packet.dest_qpn,
		.rx_packets = -1,
		.rx_bytes = -(uint64_t)packet_wire_len(&in->frame.packet),
		.icrc_errors = 1,
	};
	filter_tally(&in->port->filter, &correction);
	capture_drop(daemon, in->port, XROCE_DROP_ICRC, in->data, in->len, in->len);
	rejects_explain(daemon, in->worker, in->port, XROCE_DROP_ICRC, in->data, in->len);
	return false;
}

static void dispatch(struct arrival *in)
{
	struct daemon *daemon = in->worker->daemon;
	struct verbs_qp *qp;
	uint32_t qpn;

	if (frame_parse(&in->frame, in->data, in->len) != FRAME_OK || !icrc_holds(in))
		return;
	if (daemon_captures(daemon) && !in->flags)
		capture_frame(daemon, in->port, XROCE_FRAME_IN, in->data, in->len);
	qpn = in->frame.packet.dest_qpn;
	if (qpn == XROCE_QPN_GSI) {
		forward(in, &daemon->mads);
		return;
	}
	if (qpn == XROCE_QPN_MULTICAST) {
		deliver_to_group(in);
		return;
	}
	qp = host_find_qp(&daemon->host, qpn);
	if (!qp || qp->ctx->port != in->port)
		__atomic_fetch_add(&daemon->devices[in->port->index].strays, 1, __ATOMIC_RELAXED);
	else if (owner_of(qp) != in->worker)
		forward(in, &owner_of(qp)->mailbox);
	else
		deliver(in, qp);
}

static void from_socket(void *arg, const uint8_t *data, uint32_t len)
{
	struct arrival *in = arg;

	in->data = data;
	in->len = len;
	dispatch(in);
	pace_note_packet(&in->worker->pace, &in->frame.packet);
}

static void from_mailbox(void *arg, const struct letter *letter)
{
	struct arrival *in = arg;

	in->port = &in->worker->daemon->net.ports[letter->port];
	in->flags = letter->flags;
	in->data = letter->frame;
	in->len = letter->len;
	dispatch(in);
}

uint32_t datapath_receive(struct worker *worker)
{
	struct daemon *daemon = worker->daemon;
	struct arrival in = { .worker = worker };
	uint32_t count = 0;

	for (uint32_t i = 0; i < daemon->net.port_count; i++) {
		in.port = &daemon->net.ports[i];
		for (uint32_t queue = worker->index; queue < in.port->xsk_count;
		     queue += daemon->worker_count) {
			if (daemon->options->busy_poll)
				xsk_poll_driver(in.port->xsks[queue]);
			count += xsk_receive(in.port->xsks[queue], RX_BUDGET, from_socket, &in);
		}
	}
	return count + mailbox_receive(&worker->mailbox, RX_BUDGET, from_mailbox, &in);
}

static struct worker *worker_of(struct engine *engine)
{
	return container_of(engine, struct worker, lane.engine);
}

/* NULL while the port is down. */
static struct xsk *tx_socket(const struct worker *worker, const struct port *port)
{
	return port->active && port->xsk_count ? port->xsks[worker->index % port->xsk_count] : NULL;
}

/* Straight to the worker that will want it. */
static struct mailbox *local_mailbox(struct worker *worker, uint32_t qpn)
{
	const struct verbs_qp *qp = host_find_qp(&worker->daemon->host, qpn);

	return qp ? &owner_of(qp)->mailbox : &worker->mailbox;
}

static uint32_t room(struct engine *engine, const struct qp *qp)
{
	struct worker *worker = worker_of(engine);
	struct xsk *xsk = tx_socket(worker, container_of(qp, struct verbs_qp, qp)->ctx->port);
	const struct route *route = qp->attr.path.route;
	uint32_t packets = UINT32_MAX;

	/* A UD QP has no one route, and could need either. */
	if (xsk && !(route && route->local))
		packets = xsk_tx_room(xsk);
	worker->ring_full |= packets <= TX_RESERVE;
	if (!route || route->local) {
		uint32_t letters = mailbox_room(local_mailbox(worker, qp->attr.dest_qpn));

		packets = min(packets, letters);
	}
	packets -= min(packets, TX_RESERVE);
	worker->blocked |= !packets;
	return packets;
}

static void send_locally(struct worker *worker, const struct port *port, const struct path *path,
			 const struct packet *pkt)
{
	struct mailbox *box = local_mailbox(worker, pkt->dest_qpn);
	struct letter *letter = mailbox_reserve(box);

	if (!letter)
		return;
	letter->len = frame_build(letter->frame, &path->route->link, &path->flow, pkt);
	letter->port = port->index;
	letter->flags = LETTER_LOCAL;
	if (daemon_captures(worker->daemon)) {
		frame_seal(letter->frame, letter->len, &path->route->link);
		capture_frame(worker->daemon, port, XROCE_FRAME_LOCAL, letter->frame, letter->len);
	}
	mailbox_commit(box);
}

static void send_on_wire(struct worker *worker, const struct path *path, const struct packet *pkt)
{
	const struct route *route = path->route;
	struct xsk *xsk = tx_socket(worker, route->port);
	uint8_t *frame = xsk && route->link.len && pkt->len <= route->port->active_mtu
				 ? xsk_tx_reserve(xsk)
				 : NULL;
	size_t len;

	if (!frame) {
		if (route->port->ifindex)
			__atomic_fetch_add(&worker->daemon->devices[route->port->index].tx_drops, 1,
					   __ATOMIC_RELAXED);
		return;
	}
	len = frame_build(frame, &route->link, &path->flow, pkt);
	frame_seal(frame, len, &route->link);
	if (daemon_captures(worker->daemon))
		capture_frame(worker->daemon, route->port, XROCE_FRAME_OUT, frame, len);
	xsk_tx_commit(xsk, len);
	worker->unsent_ports |= 1U << route->port->index;
}

static void transmit(struct engine *engine, const struct path *path, const struct packet *pkt)
{
	struct worker *worker = worker_of(engine);
	const struct route *route = path->route;
	double loss = worker->daemon->options->loss;

	if (loss > 0 && (prng_next(&worker->loss_state) >> 11) * 0x1p-53 < loss)
		return;
	if (route->local) {
		send_locally(worker, route->local, path, pkt);
		return;
	}
	if (pkt->dest_qpn == XROCE_QPN_MULTICAST &&
	    group_find(&worker->daemon->host, route->port, &path->flow.dgid))
		send_locally(worker, route->port, path, pkt);
	send_on_wire(worker, path, pkt);
}

const struct engine_ops datapath_ops = { .room = room, .transmit = transmit };

void datapath_kick(struct worker *worker)
{
	for (uint32_t ports = worker->unsent_ports; ports; ports &= ports - 1) {
		uint32_t index = __builtin_ctz(ports);
		struct xsk *xsk = tx_socket(worker, &worker->daemon->net.ports[index]);

		if (!xsk || xsk_tx_kick(xsk))
			worker->unsent_ports &= ~(1U << index);
	}
}

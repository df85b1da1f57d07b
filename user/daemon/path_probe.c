// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/path_probe.h"

#include <errno.h>
#include <sys/random.h>
#include <xroce/observe.h>

#include "cm/get.h"
#include "net/fib.h"
#include "net/gids.h"
#include "net/netdev.h"
#include "net/route.h"
#include "transport/engine.h"

#define HOP_LIMIT 64

/* A probe's transaction id is this plus its kind. A forged answer would lack it. */
static uint64_t first_tid;

int path_probe_init(void)
{
	return getrandom(&first_tid, sizeof(first_tid), 0) < 0 ? -errno : 0;
}

struct path path_probe_path(struct route *route)
{
	return (struct path){
		.flow = { .sgid = route->sgid,
			  .dgid = route->dgid,
			  .src_port = flow_source_port(0, XROCE_QPN_GSI, XROCE_QPN_GSI),
			  .hop_limit = HOP_LIMIT },
		.route = route,
	};
}

/* What finds no room is lost, and is repeated as if the network had lost it. */
static void send_padded(struct host *host, struct route *route, const uint8_t mad[XROCE_MAD_LEN],
			uint32_t len, uint32_t count)
{
	struct path path = path_probe_path(route);
	uint8_t padded[XROCE_MAX_MTU] = { 0 };
	struct packet packets[] = { mad_packet(padded, 0), mad_packet(padded, 1) };

	memcpy(padded, mad, XROCE_MAD_LEN);
	packets[0].len = packets[1].len = len;
	host->ops->send_mads(host, &path, packets, count);
	host->ops->flush_mads(host);
}

static void send_probe(struct host *host, struct route *route, enum xroce_probe kind, uint32_t len,
		       uint32_t count)
{
	uint8_t mad[XROCE_MAD_LEN];

	get_encode(mad, first_tid + kind);
	send_padded(host, route, mad, len, count);
}

static bool is_answered(const struct route *route, enum xroce_probe kind)
{
	return route->probes_answered & 1U << kind;
}

static void send_round(struct host *host, struct route *route, uint32_t mtu)
{
	bool any_length = is_answered(route, XROCE_PROBE_ANY_LENGTH);
	uint32_t longest = 0;

	for (uint32_t kind = 0, len = XROCE_MIN_MTU; len <= mtu; kind++, len *= 2) {
		if (is_answered(route, kind))
			longest = len;
		else if (kind == XROCE_PROBE_SMALL || any_length)
			send_probe(host, route, kind, len, 1);
	}
	/* Until the link has found that batches arrive, it sends these two one by one. */
	if (longest)
		send_probe(host, route,
			   host->now < counter_read(&route->batching.allowed_until)
				   ? XROCE_PROBE_BATCH
				   : XROCE_PROBE_SMALL,
			   longest, 2);
}

static int find_route(struct port *port, const union xroce_gid *peer, struct route **route)
{
	int scope = gid_is_link_local(peer) ? port->ifindex : 0, gid_index;
	struct port *chosen;
	int err = route_choose_source(port->net, peer, scope, &chosen, &gid_index);

	return err ?: chosen == port ? route_get(port, gid_index, peer, route) : -ENODEV;
}

int path_probe_send(struct host *host, uint32_t device, struct command *cmd)
{
	struct xroce_path_state *state = cmd->reply;
	struct xroce_path_probe probe;
	struct route *route;
	int err;

	if (device >= host->net->port_count || cmd->len != sizeof(probe))
		return -EINVAL;
	memcpy(&probe, cmd->body, sizeof(probe));
	err = gid_is_multicast(&probe.peer)
		      ? -EINVAL
		      : find_route(&host->net->ports[device], &probe.peer, &route);
	if (err)
		return err;
	if (probe.restart)
		route->probes_answered = 0;
	*state = (struct xroce_path_state){
		.answered = route->probes_answered,
		.mtu = netdev_path_mtu(route->port, route->ifindex, XROCE_HEADER_ROOM),
		.batches = !route->local && route->port->queue_count &&
			   route->port->queues[0]->can_batch,
	};
	cmd->reply_len = sizeof(*state);
	if (route->state == ROUTE_READY)
		send_round(host, route, state->mtu);
	err = route->state == ROUTE_FAILED ? -EHOSTUNREACH : 0;
	route_put(route);
	return err;
}

/* A padded Get is answered only on a route that a plain one has made, within the usual limits. */
bool path_probe_receive(struct host *host, struct port *port, const struct frame *frame)
{
	const struct flow *flow = &frame->flow;
	const struct packet *pkt = &frame->packet;
	struct route *route = route_cached(port, port_receiving_gid(port, flow), &flow->sgid);
	uint8_t answer[XROCE_MAD_LEN];
	bool batched;
	uint64_t tid;

	if (pkt->len > XROCE_MAD_LEN && get_answer(answer, pkt->payload, false)) {
		if (route && route->state == ROUTE_READY)
			send_padded(host, route, answer, pkt->len, 1);
		return true;
	}
	if (!route || !get_decode_answer(pkt->payload, &tid, &batched) ||
	    tid - first_tid > XROCE_PROBE_BATCH)
		return false;
	route->probes_answered |= 1U << (tid - first_tid) | get_answers_any_length(pkt->payload)
								    << XROCE_PROBE_ANY_LENGTH;
	return true;
}

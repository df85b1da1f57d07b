// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/batching.h"

#include <errno.h>
#include <sys/random.h>

#include "base/log.h"
#include "cm/get.h"
#include "daemon/path_probe.h"
#include "net/gids.h"
#include "ucma/mad.h"

#define RENEW_AFTER (1 * SEC)
#define LEASE	    (3 * SEC)
/* Doubled for each probe without an answer, so that six fit into what is left of a lease. */
#define RETRY_FIRST   (20 * MSEC)
#define RETRY_SHIFTS  14U
#define GIVE_UP_AFTER 7

/* The low bits of a transaction id. The rest are a secret, which a forged answer would lack. */
enum probe {
	PROBE_SINGLE,
	PROBE_FIRST_OF_BATCH,
	PROBE_SECOND_OF_BATCH,
	PROBE_MASK,
};

#define SET(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define GET(field)	  __atomic_load_n(&(field), __ATOMIC_RELAXED)

static uint64_t secret;

int batching_init(void)
{
	if (getrandom(&secret, sizeof(secret), 0) < 0)
		return -errno;
	secret &= ~(uint64_t)PROBE_MASK;
	return 0;
}

static void send_probe(struct port *port, struct link_queue *queue, struct link_burst burst,
		       bool as_batch)
{
	uint8_t mads[2][XROCE_MAD_LEN];
	struct packet packets[] = { mad_packet(mads[0], 0), mad_packet(mads[1], 1) };

	get_encode(mads[0], secret | (as_batch ? PROBE_FIRST_OF_BATCH : PROBE_SINGLE));
	get_encode(mads[1], secret | PROBE_SECOND_OF_BATCH);
	burst.flow.traffic_class &= ~ECN_MASK;
	burst.packets = packets;
	burst.count = as_batch ? 2 : 1;
	burst.may_batch = true;
	/* One that is dropped goes unanswered, and is repeated. */
	__atomic_fetch_add(&port->tx_drops, queue->ops->transmit(queue, &burst, 1),
			   __ATOMIC_RELAXED);
}

void batching_probe(struct route *route, struct link_queue *queue, const struct link_burst *burst,
		    uint64_t now)
{
	struct route_batching *state = &route->batching;
	uint32_t unanswered = GET(state->unanswered);
	bool answers = GET(state->answers);

	if (now < GET(state->next_probe) || gid_is_multicast(&route->dgid))
		return;
	SET(state->unanswered, unanswered + 1);
	SET(state->next_probe, now + (RETRY_FIRST << min(unanswered, RETRY_SHIFTS)));
	if (unanswered == GIVE_UP_AFTER)
		log_limited("%s: %s %s, so it gets single packets, which is slower",
			    route->port->name, gid_format(&route->dgid).text,
			    answers ? "answers single packets but not batches"
				    : "does not answer the probe for batches");
	send_probe(route->port, queue, *burst, answers);
}

/*
 * An ACK is shorter than the reply that it waited for, so in a batch it must go second. Programs
 * expect it first, so this needs a peer that gets the batch whole and restores the order.
 */
static void put_ack_last(struct packet packets[2])
{
	struct packet ack = packets[0];

	if (ack.opcode != XROCE_ACKNOWLEDGE || !opcode_is_rc_request(packets[1].opcode) ||
	    packet_wire_len(&packets[1]) <= packet_wire_len(&ack) ||
	    !batch_may_begin_with(&packets[1]))
		return;
	packets[0] = packets[1];
	packets[1] = ack;
}

void batching_prepare(struct route *route, struct link_queue *queue, struct link_burst *burst,
		      uint64_t now)
{
	batching_probe(route, queue, burst, now);
	burst->may_batch = now < GET(route->batching.allowed_until);
	if (burst->may_batch && burst->count == 2 && GET(route->batching.arrive_whole))
		put_ack_last((struct packet *)burst->packets);
}

static void take_answer(struct host *host, struct route *route, uint64_t tid, bool batched)
{
	uint64_t now = clock_now();

	tid ^= secret;
	if (tid == PROBE_SINGLE && !GET(route->batching.answers)) {
		struct path path = path_probe_path(route);

		SET(route->batching.answers, true);
		SET(route->batching.unanswered, 0);
		SET(route->batching.next_probe, 0);
		host->ops->probe_batches(host, &path);
	} else if (tid == PROBE_SECOND_OF_BATCH) {
		SET(route->batching.unanswered, 0);
		SET(route->batching.arrive_whole, batched);
		SET(route->batching.allowed_until, now + LEASE);
		SET(route->batching.next_probe, now + RENEW_AFTER);
	}
}

bool batching_receive(struct host *host, struct port *port, const struct frame *frame, bool batched)
{
	const struct flow *flow = &frame->flow;
	uint8_t answer[XROCE_MAD_LEN];
	struct route *route;
	uint64_t tid;

	if (get_answer(answer, frame->packet.payload, batched)) {
		ucma_answer(host, port, flow, answer);
		return true;
	}
	if (!get_decode_answer(frame->packet.payload, &tid, &batched))
		return false;
	route = route_cached(port, port_receiving_gid(port, flow), &flow->sgid);
	if (route)
		take_answer(host, route, tid, batched);
	return true;
}

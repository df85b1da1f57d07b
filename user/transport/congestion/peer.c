// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/congestion/peer.h"

#include <stdlib.h>

#include "transport/engine.h"

/* Less delay than this comes and goes with the scheduling of either host. */
#define QUEUE_DELAY_MIN (500 * USEC)
/* The least round trip expires, because the route may have changed. */
#define MIN_RTT_LIFETIME (10 * SEC)
/* More than one loss in this many packets counts as congestion, with or without a queue. */
#define HEAVY_LOSS_INTERVAL 8
/* Longer than probes take to mend light loss, or a busy host to be scheduled again. */
#define OVERLOAD_WAIT	  (30 * MSEC)
#define OVERLOAD_LIFETIME SEC
#define PROMPT_ROUND_TRIP MSEC
/* Each turn costs an ACK. */
#define TURN_PACKETS_MIN 4U

static struct list *bucket_of(struct engine *engine, const union xroce_gid *gid)
{
	uint32_t hash = 0;

	for (size_t i = 0; i < sizeof(gid->raw); i++)
		hash = hash * 31 + gid->raw[i];
	return &engine->peers[hash % PEER_BUCKETS];
}

struct peer *peer_get(struct engine *engine, const union xroce_gid *gid)
{
	struct list *bucket = bucket_of(engine, gid);
	struct peer *peer;

	list_for_each(peer, bucket, node) {
		if (gid_equal(&peer->gid, gid)) {
			peer->users++;
			return peer;
		}
	}
	peer = malloc(sizeof(*peer));
	if (!peer)
		return NULL;
	*peer = (struct peer){ .gid = *gid,
			       .users = 1,
			       .mean_loss_interval = 2 * HEAVY_LOSS_INTERVAL };
	/* It starts as large as the budget, so it limits nothing before the first cut. */
	window_init(&peer->window, engine->max_in_flight, engine->max_in_flight);
	list_init(&peer->waiting);
	list_init(&peer->ready_node);
	list_append(bucket, &peer->node);
	return peer;
}

void peer_put(struct peer *peer)
{
	if (!peer || --peer->users)
		return;
	list_remove(&peer->node);
	list_remove(&peer->ready_node);
	free(peer);
}

/* A whole turn may overshoot a large window, but would make every small one the same size. */
uint32_t peer_longest_turn(const struct peer *peer)
{
	uint32_t size = peer->window.size;

	return size < BURST_PACKETS ? max(size - min(peer->in_flight, size), TURN_PACKETS_MIN)
				    : UINT32_MAX;
}

void peer_schedule(struct engine *engine, struct peer *peer)
{
	if (!list_empty(&peer->waiting) && peer_is_open(peer) && !list_linked(&peer->ready_node))
		list_append(&engine->ready_peers, &peer->ready_node);
}

void peer_measured(struct peer *peer, uint64_t round_trip, uint64_t now)
{
	peer->latest = (struct round_trip){ round_trip, now };
	if (round_trip < PROMPT_ROUND_TRIP)
		peer->prompt_at = now;
	if (!peer->least.length || round_trip < peer->least.length ||
	    now - peer->least.measured_at > MIN_RTT_LIFETIME)
		peer->least = peer->latest;
}

void peer_acked(struct peer *peer, uint32_t packets)
{
	peer->loss_interval += packets;
	window_acked(&peer->window, packets);
}

static bool has_queue(const struct peer *peer)
{
	uint64_t queueing = peer->latest.length - peer->least.length;

	return queueing > max(peer->least.length / 2, QUEUE_DELAY_MIN);
}

static void cut(struct peer *peer, uint64_t now)
{
	/* One overflow hits many QPs, and they take a round trip to report it. */
	if (now - peer->last_cut < peer->latest.length)
		return;
	peer->last_cut = now;
	window_lost(&peer->window);
}

/* Light loss without a queue is taken for link errors, and shrinks only the QP's own window. */
void peer_lost(struct peer *peer, uint64_t now)
{
	peer->mean_loss_interval = (7 * peer->mean_loss_interval + peer->loss_interval) / 8;
	peer->loss_interval = 0;
	if (has_queue(peer) || peer->mean_loss_interval < HEAVY_LOSS_INTERVAL)
		cut(peer, now);
}

/*
 * A burst that a full queue drops whole draws no NAK. A remote QP that was destroyed is silent too,
 * so silence counts as congestion only if a round trip measured since the last cut shows a queue.
 */
void peer_silent(struct peer *peer, uint64_t now)
{
	if (has_queue(peer) && peer->latest.measured_at > peer->last_cut)
		cut(peer, now);
}

uint64_t peer_longest_wait(const struct peer *peer, uint64_t now)
{
	const struct round_trip *longest = &peer->longest_wait;

	return now - longest->measured_at < OVERLOAD_LIFETIME ? longest->length : 0;
}

/* It may only have been a pause, and from the least threshold a window takes long to grow. */
static void forget_overload(struct peer *peer, uint64_t now)
{
	if (!peer->longest_wait.length || now - peer->last_cut < OVERLOAD_LIFETIME)
		return;
	peer->longest_wait.length = 0;
	window_init(&peer->window, peer->window.size, peer->window.limit);
}

/*
 * Many hosts can overrun one so badly that cuts of a quarter come too late for the QPs' retries.
 * Unlike silence, a late answer cannot come from a remote QP that was destroyed.
 */
void peer_answered(struct peer *peer, uint64_t wait, uint64_t now)
{
	if (wait <= 2 * peer->least.length + OVERLOAD_WAIT) {
		forget_overload(peer, now);
		return;
	}
	/* If another QP has just been answered promptly, only this one's remote QP is slow. */
	if (now - peer->prompt_at < OVERLOAD_WAIT)
		return;
	if (wait > peer_longest_wait(peer, now))
		peer->longest_wait = (struct round_trip){ wait, now };
	if (now - wait < peer->last_cut)
		return;
	peer->last_cut = now;
	window_timed_out(&peer->window);
}

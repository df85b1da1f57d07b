/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The window and the round-trip times that an engine's RC QPs to one address share. Their packets
 * cross the same switch queues, which hundreds of QPs overflow even with their smallest windows.
 */
#ifndef XROCE_TRANSPORT_CONGESTION_PEER_H
#define XROCE_TRANSPORT_CONGESTION_PEER_H

#include "base/list.h"
#include "transport/congestion/window.h"
#include "wire/packet.h"

#define PEER_BUCKETS 256

struct engine;

struct peer {
	struct list node;
	union xroce_gid gid;
	uint32_t users;

	/* Of the round trips that any of them has measured. All zero until there is one. */
	struct round_trip {
		uint64_t length, measured_at;
	} latest, least;
	struct round_trip longest_wait; /* under overload */
	uint64_t prompt_at;		/* of the last round trip that was too short for that */

	struct window window;
	uint64_t last_cut;
	uint32_t in_flight;
	uint64_t loss_interval,
		mean_loss_interval; /* packets acknowledged between one loss and the next */

	struct list waiting; /* requesters, for this window or for the engine's budget */
	struct list ready_node;
};

/* NULL without memory. */
struct peer *peer_get(struct engine *engine, const union xroce_gid *gid);
void peer_put(struct peer *peer);

static inline bool peer_is_open(const struct peer *peer)
{
	return peer->in_flight < peer->window.size;
}

/* In packets, for a QP that has waited until the window was open. */
uint32_t peer_longest_turn(const struct peer *peer);

/* After any change that may let a waiting requester send. */
void peer_schedule(struct engine *engine, struct peer *peer);

/* For an answer, of late; or 0 if no wait was long enough to show overload. */
uint64_t peer_longest_wait(const struct peer *peer, uint64_t now);

/* What one of the QPs has seen. */
void peer_measured(struct peer *peer, uint64_t round_trip, uint64_t now);
void peer_answered(struct peer *peer, uint64_t wait, uint64_t now);
void peer_acked(struct peer *peer, uint32_t packets);
void peer_lost(struct peer *peer, uint64_t now);
void peer_silent(struct peer *peer, uint64_t now);

#endif

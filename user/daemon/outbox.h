/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Packets that QPs have sent during one pass. They go to their links together, so that
 * neighbours can share a system call and a frame. Their payload stays where it was read to.
 */
#ifndef XROCE_DAEMON_OUTBOX_H
#define XROCE_DAEMON_OUTBOX_H

#include "net/route.h"

struct outbox {
	uint32_t first, count; /* bursts; those before first have been taken */
	uint32_t packet_count;
	struct link_burst bursts[LINK_TX_MAX];
	struct destination {
		struct link_queue *queue;
		struct route *route;
	} to[LINK_TX_MAX];
	struct packet packets[LINK_TX_MAX];
};

/* The packets must fit, and are copied. A burst that continues the last one joins it. */
void outbox_add(struct outbox *box, struct destination to, const struct link_burst *burst);

/* Hand everything to its link. */
void outbox_transmit(struct outbox *box, uint64_t now);

/* The burst whose first packet is the oldest one, or NULL. */
static inline const struct link_burst *outbox_peek(const struct outbox *box)
{
	return box->first < box->count ? &box->bursts[box->first] : NULL;
}

/* Remove the oldest packet. */
void outbox_take(struct outbox *box);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * CM messages on their way out. They wait for their neighbour, for room on the link, and for their
 * turn: a process that dies leaves thousands of DREQs at once, more than a peer can take in.
 */
#ifndef XROCE_UCMA_MAD_QUEUE_H
#define XROCE_UCMA_MAD_QUEUE_H

#include "cm/cm.h"
#include "core/host.h"
#include "transport/engine.h"

#define MAD_QUEUE_LISTS 31

struct mad_queue {
	struct host *host;
	struct cm *cm;
	struct list unresolved;
	/*
	 * By a hash of the user, so that one user's messages stay in order and another's connection
	 * does not wait behind all those DREQs. The lists take turns.
	 */
	struct list ready[MAD_QUEUE_LISTS];
	uint32_t next_list;
	uint32_t count, psn;
	uint64_t next_send; /* at the steady rate; a burst may run ahead of it */
	struct timer timer; /* armed while anything but a neighbour is waited for */
};

void mad_queue_init(struct mad_queue *queue, struct host *host, struct cm *cm);
void mad_queue_clear(struct mad_queue *queue);

/* Takes over the reference to the path's route. id is NULL for an answer that belongs to none. */
void mad_queue_add(struct mad_queue *queue, struct cm_id *id, const struct path *path,
		   const uint8_t bytes[XROCE_MAD_LEN]);
void mad_queue_route_settled(struct mad_queue *queue, const struct route *route);

#endif

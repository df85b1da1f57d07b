/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How packets leave and arrive. A link offers queues: xdp/xsk.c one for each of an interface's, and
 * mailbox.c one for each thread of this host. Any thread may transmit on a queue, and one receives.
 */
#ifndef XROCE_LINK_LINK_H
#define XROCE_LINK_LINK_H

#include <xroce/wire.h>

#include "wire/packet.h"

enum link_frame_flag {
	LINK_LOCAL = 1 << 0,	 /* never on a wire: it has no ICRC, and XDP has not counted it */
	LINK_FORWARDED = 1 << 1, /* another worker has already chosen where it goes */
};

struct link_frame {
	uint16_t len;
	uint8_t port; /* the index of the one that it arrives on */
	uint8_t flags;
	uint8_t data[XROCE_MAX_FRAME];
};

/* Packets for one path. */
struct link_batch {
	const struct link_header *header;
	const struct flow *flow;
	const struct packet *packets;
	uint32_t count;
	uint8_t port;
	/* If set, is shown each frame, with its ICRC. */
	void (*capture)(const struct link_batch *batch, const uint8_t *frame, uint32_t len);
	void *capture_arg;
};

struct link_queue {
	const struct link_ops *ops;
	int fd; /* edge-triggered, it tells of frames to receive */
	bool zero_copy;
};

struct link_ops {
	/* How many packets transmit would take now. */
	uint32_t (*room)(struct link_queue *queue);
	/* Returns how many it took, from the first. They need not leave before flush. */
	uint32_t (*transmit)(struct link_queue *queue, const struct link_batch *batch);
	/* Returns false if it must be called again later. */
	bool (*flush)(struct link_queue *queue);

	/* Before each batch of frames is received. */
	void (*poll)(struct link_queue *queue);
	/*
	 * Copy out the oldest frame, if there is one. It stays until consume, so that another
	 * thread finds it there if this one stalls in between.
	 */
	bool (*peek)(struct link_queue *queue, struct link_frame *frame);
	void (*consume)(struct link_queue *queue);
	/* Frames that arrived and found no room. */
	uint64_t (*overruns)(struct link_queue *queue);

	void (*close)(struct link_queue *queue);
};

#endif

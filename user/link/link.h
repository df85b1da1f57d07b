/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How packets leave and arrive. A link offers queues: xdp/xsk.c one for each of an interface's,
 * udp.c one for each interface, and mailbox.c one for each thread of this host. Any thread may
 * transmit on a queue, and one receives.
 */
#ifndef XROCE_LINK_LINK_H
#define XROCE_LINK_LINK_H

#include "wire/batch.h"

/* The most packets in one call of transmit. */
#define LINK_TX_MAX 256

enum link_frame_flag {
	LINK_UNCHECKED = 1 << 0, /* XDP has not seen it, and its IPv4 id is a guess */
	LINK_UNCOUNTED = 1 << 1, /* XDP has not counted it */
	LINK_LOCAL = 1 << 2,	 /* never on a wire, so it has no ICRC */
	LINK_FORWARDED = 1 << 3, /* another worker has checked it, and chosen where it goes */
	LINK_BATCHED = 1 << 4,	 /* it arrived in a batch */
	LINK_CONGESTED = 1 << 5, /* it was taken from a ring that is filling */
};

/*
 * A hardware sender has no window, so only CNPs keep it from overrunning a receive ring. One xroce
 * peer fills at most half of it.
 */
static inline bool link_ring_is_filling(uint32_t used, uint32_t size)
{
	return used > size / 8 * 5;
}

/* The longest frame of a batch, and the most frames that are received at once. */
#define LINK_FRAME_MAX (65536 + 128)
#define LINK_FRAMES    128

/* Received frames, each of which may be a batch. This belongs to a thread, and not to a link. */
struct link_frames {
	uint32_t count, used;
	struct link_frame {
		uint32_t offset, len;
		uint8_t port; /* the index of the one that it arrived on */
		uint8_t flags;
	} frames[LINK_FRAMES];
	_Alignas(64) uint8_t data[8 * LINK_FRAME_MAX];
};

/* Packets for one QP on one path. */
struct link_burst {
	const struct link_header *header;
	struct flow flow;
	const struct packet *packets;
	uint32_t count;
	uint8_t port;
	bool may_batch; /* the peer takes them with segmentation offload */
	bool corrupt;	/* they get a bad ICRC, as an injected fault */
	/* If set, is shown each frame, with its ICRC. */
	void (*capture)(const struct link_burst *burst, const uint8_t *frame, uint32_t len);
	void *capture_arg;
};

struct link_queue {
	const struct link_ops *ops;
	int fd;	     /* edge-triggered, it tells of frames to receive */
	int ifindex; /* if not 0, it can transmit on that interface alone */
	bool zero_copy;
	bool can_batch;
	uint64_t batches_sent;
};

struct link_ops {
	/* How many packets transmit would take now. */
	uint32_t (*room)(struct link_queue *queue);
	/* Returns how many packets it dropped. The others need not leave before flush. */
	uint32_t (*transmit)(struct link_queue *queue, const struct link_burst *bursts,
			     uint32_t count);
	/* Returns false if it must be called again later. */
	bool (*flush)(struct link_queue *queue);

	/* Move the oldest frames to an empty list. Returns false if more may be waiting. */
	bool (*receive)(struct link_queue *queue, struct link_frames *to);
	/* Frames that arrived and found no room. */
	uint64_t (*overruns)(struct link_queue *queue);

	void (*close)(struct link_queue *queue);
};

/* Fill in the ICRC of a frame built from a burst. */
static inline void link_seal(const struct link_burst *burst, uint8_t *frame, size_t len)
{
	frame_seal(frame, len, burst->header);
	frame[len - XROCE_ICRC_LEN] ^= burst->corrupt;
}

/* Where the next frame goes, or NULL if there are enough for one pass. */
static inline uint8_t *link_frames_tail(struct link_frames *to)
{
	return to->count < LINK_FRAMES && to->used < 4 * LINK_FRAME_MAX ? to->data + to->used
									: NULL;
}

static inline void link_frames_add(struct link_frames *to, const uint8_t *frame, uint32_t len,
				   uint8_t port, uint8_t flags)
{
	to->frames[to->count++] = (struct link_frame){ frame - to->data, len, port, flags };
	to->used = DIV_ROUND_UP(frame + len - to->data, 64) * 64;
}

#endif

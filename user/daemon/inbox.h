/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The frames that a thread has taken from a link, and how far it has come through their packets.
 * Payload is written to a client from here, so a stalled thread holds nothing of the link's.
 */
#ifndef XROCE_DAEMON_INBOX_H
#define XROCE_DAEMON_INBOX_H

#include "link/link.h"

struct inbox {
	uint32_t next; /* frame */
	enum {
		INBOX_NO_PACKET,
		INBOX_PEEKED,
		INBOX_TAKEN
	} state;
	const struct link_frame *frame;
	struct batch batch;
	int verdict; /* of batch_locate() */
	struct link_frames frames;
};

/* Only when all has been taken, and no write is pending. Returns false if more may be waiting. */
bool inbox_fill(struct inbox *inbox, struct link_queue *queue);

/* Make frame and batch show the oldest packet. Returns false if there is none. */
bool inbox_peek(struct inbox *inbox);

static inline void inbox_take(struct inbox *inbox)
{
	inbox->state = INBOX_TAKEN;
}

/* Take over what a stalled thread has not taken. Its frames stay as they are. */
void inbox_inherit(struct inbox *inbox, struct inbox *stalled);

#endif

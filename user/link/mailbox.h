/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The link within this host: a bounded queue of frames for one thread, from any. It also carries
 * frames that arrived on another worker's queue, and MADs for the control thread.
 */
#ifndef XROCE_LINK_MAILBOX_H
#define XROCE_LINK_MAILBOX_H

#include <pthread.h>

#include "link/link.h"

struct mail {
	uint16_t len;
	uint8_t port, flags;
	uint8_t frame[XROCE_MAX_FRAME];
};

struct mailbox {
	struct link_queue queue; /* its fd is an eventfd, which is never read */
	pthread_mutex_t lock;
	struct mail *slots;
	uint32_t size, head;
	uint32_t count; /* may be read without the lock */
	bool asleep;	/* the owner must be woken */
	uint64_t overflows;
};

/* size is a power of two. Returns 0 or -errno. */
int mailbox_open(struct mailbox *box, uint32_t size);

/* Pass on a frame that has arrived. If there is no room, it is dropped and counted. */
void mailbox_forward(struct mailbox *box, const uint8_t *frame, uint32_t len, uint8_t port,
		     uint8_t flags);
void mailbox_wake(struct mailbox *box);
/* For the owner: copy out the oldest frame. Returns false if there is none. */
bool mailbox_take(struct mailbox *box, struct mail *mail);
/* For the owner: ask to be woken for the next frame. Returns false if one is already there. */
bool mailbox_try_sleep(struct mailbox *box);

static inline bool mailbox_is_empty(const struct mailbox *box)
{
	return !counter_read(&box->count);
}

#endif

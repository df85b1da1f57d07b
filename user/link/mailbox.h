/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A bounded queue of frames for one thread, from any: traffic within this host, frames that arrived
 * on another worker's queue, and MADs for the control thread.
 */
#ifndef XROCE_LINK_MAILBOX_H
#define XROCE_LINK_MAILBOX_H

#include <pthread.h>
#include <xroce/wire.h>

#include "base/util.h"

enum letter_flag {
	LETTER_LOCAL = 1 << 0,	   /* never on a wire: it has no ICRC, and XDP has not counted it */
	LETTER_FORWARDED = 1 << 1, /* another worker has already chosen where it goes */
};

struct letter {
	uint16_t len;
	uint8_t port; /* the index of the one that it arrives on */
	uint8_t flags;
	uint8_t frame[XROCE_MAX_FRAME];
};

struct mailbox {
	pthread_mutex_t lock;
	struct letter *letters;
	uint32_t size, head, tail;
	bool asleep; /* the owner must be woken */
	int wake_fd; /* an eventfd, to be watched edge-triggered and never read */
	uint64_t overflows;
};

/* size is a power of two. Returns 0 or -errno. */
int mailbox_open(struct mailbox *box, uint32_t size);
void mailbox_close(struct mailbox *box);

uint32_t mailbox_room(struct mailbox *box);
/* NULL if it is full. Otherwise mailbox_commit() must follow at once. */
struct letter *mailbox_reserve(struct mailbox *box);
void mailbox_commit(struct mailbox *box);
void mailbox_put(struct mailbox *box, const uint8_t *frame, uint32_t len, uint8_t port,
		 uint8_t flags);
void mailbox_wake(struct mailbox *box);

/* For the owner. Copy out the oldest letter, if there is one. It stays until mailbox_consume(). */
bool mailbox_peek(struct mailbox *box, struct letter *copy);
void mailbox_consume(struct mailbox *box);
/* Ask to be woken for the next letter. Returns false if one is already there. */
bool mailbox_try_sleep(struct mailbox *box);

#endif

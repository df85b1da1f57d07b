/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Frames that a context cannot take yet, in the order of their arrival. Under the worker's lock. */
#ifndef XROCE_UVERBS_BACKLOG_H
#define XROCE_UVERBS_BACKLOG_H

#include "base/list.h"
#include "base/util.h"

struct context;

struct backlog {
	struct list frames;
	uint32_t count;
	struct list node;	 /* on the worker's list */
	uint64_t last_multicast; /* the driver's, to add such a frame once for all the context's QPs
				  */
};

struct backlog_frame {
	struct list node;
	uint16_t len;
	uint8_t flags; /* the driver's */
	uint8_t data[];
};

void backlog_init(struct backlog *backlog);
void backlog_clear(struct backlog *backlog);

/* If there is no room, the frame is dropped and counted. */
void backlog_add(struct context *ctx, const uint8_t *data, uint32_t len, uint8_t flags);
/* The oldest frame, for the caller to free; or NULL. */
struct backlog_frame *backlog_take(struct context *ctx);
/* Move the context to the end of worker->backlogged, or off it if it does not belong there. */
void backlog_schedule(struct context *ctx);

#endif

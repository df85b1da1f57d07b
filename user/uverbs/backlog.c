// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/backlog.h"

#include <stdlib.h>

#include "uverbs/context.h"

/* Twice what an xroce peer keeps in flight. */
#define BACKLOG_MAX 1024

void backlog_init(struct backlog *backlog)
{
	list_init(&backlog->frames);
	list_init(&backlog->node);
}

void backlog_clear(struct backlog *backlog)
{
	struct backlog_frame *frame;

	list_for_each_safe(frame, &backlog->frames, node)
		free(frame);
	list_init(&backlog->frames);
	list_remove(&backlog->node);
	backlog->count = 0;
}

void backlog_schedule(struct context *ctx)
{
	list_remove(&ctx->backlog.node);
	if (ctx->backlog.count && !ctx->memory.suspended)
		list_append(&ctx->worker->backlogged, &ctx->backlog.node);
}

void backlog_add(struct context *ctx, const uint8_t *data, uint32_t len, uint8_t flags)
{
	struct backlog *backlog = &ctx->backlog;
	struct backlog_frame *frame =
		backlog->count < BACKLOG_MAX ? malloc(sizeof(*frame) + len) : NULL;

	if (!frame) {
		counter_inc(&ctx->worker->host->counters.backlog_drops);
		return;
	}
	frame->len = len;
	frame->flags = flags;
	memcpy(frame->data, data, len);
	list_append(&backlog->frames, &frame->node);
	if (!backlog->count++)
		backlog_schedule(ctx);
}

struct backlog_frame *backlog_take(struct context *ctx)
{
	struct backlog *backlog = &ctx->backlog;
	struct backlog_frame *frame;

	if (!backlog->count)
		return NULL;
	frame = list_first(&backlog->frames, struct backlog_frame, node);
	list_remove(&frame->node);
	if (!--backlog->count)
		list_remove(&backlog->node);
	return frame;
}

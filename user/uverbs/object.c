// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/object.h"

#include <errno.h>
#include <stdlib.h>

void *object_create(struct context *ctx, enum resource kind, size_t size)
{
	static uint32_t last_number[RESOURCES];
	struct object *obj;
	int handle;

	if (client_charge(context_client(ctx), kind, 1))
		return NULL;
	obj = calloc(1, size);
	handle = obj ? table_add(&ctx->objects[kind], obj) : -ENOMEM;
	if (handle < 0) {
		free(obj);
		client_uncharge(context_client(ctx), kind, 1);
		return NULL;
	}
	obj->handle = handle;
	obj->number = ++last_number[kind] ?: ++last_number[kind];
	return obj;
}

void object_free(struct context *ctx, enum resource kind, struct object *obj)
{
	table_remove(&ctx->objects[kind], obj->handle);
	client_uncharge(context_client(ctx), kind, 1);
	free(obj);
}

void object_event(struct context *ctx, struct object *obj, enum ibv_event_type event)
{
	obj->async_events += event_queue_push(&ctx->async, obj->user_handle, event);
}

uint32_t object_events_read(struct context *ctx, const struct object *obj,
			    struct event_queue *queue, uint32_t pushed)
{
	if (!pushed)
		return 0;
	context_hold(ctx);
	return event_queue_withdraw(queue, obj->user_handle, pushed);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What all the objects of a context have in common. */
#ifndef XROCE_UVERBS_OBJECT_H
#define XROCE_UVERBS_OBJECT_H

#include "uverbs/context.h"

/* Every object begins with this. */
struct object {
	uint32_t handle;
	uint32_t users;	      /* other objects that refer to it */
	uint64_t user_handle; /* what its events carry */
	uint32_t async_events;
	uint32_t number; /* for `rdma resource`, to tell it from other contexts' of its kind */
};

/* A zeroed object with a handle, charged to the client; or NULL. */
void *object_create(struct context *ctx, enum resource kind, size_t size);
void object_free(struct context *ctx, enum resource kind, struct object *obj);
void object_event(struct context *ctx, struct object *obj, enum ibv_event_type event);

/* For an object that is being destroyed: how many of its events the client has read. */
uint32_t object_events_read(struct context *ctx, const struct object *obj,
			    struct event_queue *queue, uint32_t pushed);

#endif

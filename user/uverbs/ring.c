// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/ring.h"

#include <errno.h>
#include <inttypes.h>

#include "base/log.h"
#include "uverbs/context.h"

int ring_alloc_memory(struct context *ctx, size_t size, struct extent **out)
{
	int err = arena_alloc(&ctx->arena, size, out);
	pid_t pid = context_client(ctx)->pid;

	if (err == -EFAULT)
		log_limited("cannot map the queues of process %d; raise xroced's `ulimit -v`", pid);
	else if (err == -ENOSPC && ctx->arena.size < ARENA_SIZE)
		log_limited("process %d cannot have more than %" PRIu64
			    " bytes of queues; raise xroced's `ulimit -f`",
			    pid, ctx->arena.size);
	else if (err == -ENOSPC)
		log_limited("process %d has reached its quota of %" PRIu64 " bytes of queues", pid,
			    ARENA_SIZE);
	return err ? -ENOMEM : 0;
}

int ring_create(struct context *ctx, struct ring *ring, uint32_t depth, size_t entry_size)
{
	uint32_t slots = roundup_pow2(depth + 1), shift = __builtin_ctz(roundup_pow2(entry_size));
	size_t size = arena_round(sizeof(*ring->shared) + ((size_t)slots << shift));
	struct extent *extent;

	if (client_charge(context_client(ctx), RESOURCE_RING_BYTES, size))
		return -ENOMEM;
	if (ring_alloc_memory(ctx, size, &extent)) {
		client_uncharge(context_client(ctx), RESOURCE_RING_BYTES, size);
		return -ENOMEM;
	}
	*ring = (struct ring){
		.shared = extent->data,
		.extent = extent,
		.where = { .offset = extent->offset, .size = size },
		.mask = slots - 1,
		.slot_shift = shift,
	};
	ring->shared->log2_elem_size = shift;
	ring->shared->index_mask = ring->mask;
	ring->shared->producer_index = ring->shared->consumer_index = 0;
	return 0;
}

void ring_destroy(struct context *ctx, struct ring *ring)
{
	if (!ring->shared)
		return;
	arena_free(&ctx->arena, ring->extent);
	client_uncharge(context_client(ctx), RESOURCE_RING_BYTES, ring->where.size);
	ring->shared = NULL;
}

int ring_resize(struct context *ctx, struct ring *ring, uint32_t depth, bool we_produce)
{
	uint32_t count = we_produce ? ring_unpolled(ring) : ring_posted(ring);
	uint32_t first = we_produce ? ring->index - count : ring->fetched;
	size_t slot_size = (size_t)1 << ring->slot_shift;
	struct ring fresh;
	int err = count > depth ? -EINVAL : ring_create(ctx, &fresh, depth, slot_size);

	if (err)
		return err;
	for (uint32_t i = 0; i < count; i++)
		memcpy(ring_slot(&fresh, i), ring_slot(ring, (first + i) & ring->mask), slot_size);
	fresh.shared->producer_index = count;
	fresh.index = we_produce ? count : 0;
	ring_destroy(ctx, ring);
	*ring = fresh;
	return 0;
}

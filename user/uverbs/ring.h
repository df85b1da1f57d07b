/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A queue shared with the rxe provider. The geometry and our own progress are kept here, out of the
 * client's reach; the one index that we read from it is masked, so no value can lead outside.
 */
#ifndef XROCE_UVERBS_RING_H
#define XROCE_UVERBS_RING_H

#include <netinet/in.h>
#include <rdma/rdma_user_rxe.h>

#include "base/util.h"

/* The member of rxe_send_wr's union for a FLUSH. Headers before Linux 6.2 lack it. */
struct rxe_flush_wr {
	__aligned_u64 remote_addr;
	__u32 length;
	__u32 rkey;
	__u8 type;
	__u8 level;
};

struct context;
struct extent;

struct ring {
	struct rxe_queue_buf *shared;
	struct extent *extent;
	struct mminfo where;
	uint32_t mask, slot_shift;
	uint32_t index;	  /* ours: the consumer of a work queue, the producer of a CQ */
	uint32_t fetched; /* a work queue's entries from index to here are being worked on */
	uint32_t peer;	  /* the client's index when we last looked, which spares its cache line */
};

/* Memory that the client can map. Returns 0, or logs the limit and returns -ENOMEM. */
int ring_alloc_memory(struct context *ctx, size_t size, struct extent **out);

/* Holds at least depth entries. Returns 0 or -ENOMEM. */
int ring_create(struct context *ctx, struct ring *ring, uint32_t depth, size_t entry_size);
/* Harmless on a zeroed ring. */
void ring_destroy(struct context *ctx, struct ring *ring);

/*
 * Replace a ring with one of another depth, keeping its entries; we_produce for a CQ. Returns 0,
 * -EINVAL if they are more than depth, or -ENOMEM.
 */
int ring_resize(struct context *ctx, struct ring *ring, uint32_t depth, bool we_produce);

/* One slot always stays empty. */
static inline uint32_t ring_capacity(const struct ring *ring)
{
	return ring->mask;
}

static inline void *ring_slot(const struct ring *ring, uint32_t index)
{
	return ring->shared->data + ((size_t)index << ring->slot_shift);
}

static inline uint32_t ring_load(const struct ring *ring, const __u32 *index)
{
	return __atomic_load_n(index, __ATOMIC_ACQUIRE) & ring->mask;
}

/* Entries of a work queue that are posted and not yet fetched. */
static inline uint32_t ring_posted(const struct ring *ring)
{
	return (ring_load(ring, &ring->shared->producer_index) - ring->fetched) & ring->mask;
}

/* The next entry of a work queue, or NULL. The client can still change it: copy before checking. */
static inline const void *ring_fetch(struct ring *ring)
{
	uint32_t index = ring->fetched;

	if (index == ring->peer)
		ring->peer = ring_load(ring, &ring->shared->producer_index);
	if (index == ring->peer)
		return NULL;
	ring->fetched = (index + 1) & ring->mask;
	return ring_slot(ring, index);
}

/* Give the oldest fetched slot back. */
static inline void ring_consume(struct ring *ring)
{
	ring->index = (ring->index + 1) & ring->mask;
	__atomic_store_n(&ring->shared->consumer_index, ring->index, __ATOMIC_RELEASE);
}

static inline void ring_discard_all(struct ring *ring)
{
	ring->index = ring->fetched = ring->peer = ring_load(ring, &ring->shared->producer_index);
	__atomic_store_n(&ring->shared->consumer_index, ring->index, __ATOMIC_RELEASE);
}

/* Entries of a CQ that the client has not polled. */
static inline uint32_t ring_unpolled(const struct ring *ring)
{
	return (ring->index - ring_load(ring, &ring->shared->consumer_index)) & ring->mask;
}

/* The slot for a CQ's next entry, or NULL if it is full. */
static inline void *ring_reserve(struct ring *ring)
{
	uint32_t next = (ring->index + 1) & ring->mask;

	if (next == ring->peer)
		ring->peer = ring_load(ring, &ring->shared->consumer_index);
	return next == ring->peer ? NULL : ring_slot(ring, ring->index);
}

static inline void ring_produce(struct ring *ring)
{
	ring->index = (ring->index + 1) & ring->mask;
	__atomic_store_n(&ring->shared->producer_index, ring->index, __ATOMIC_RELEASE);
}

#endif

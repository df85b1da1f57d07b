// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/timer.h"

#define FIRST_MAPPING_ORDER 22U
/* Freeing this much takes about 0.2 ms. */
#define HOLE_MAX (UINT64_C(1) << 20)

static uint32_t order_of(uint64_t size)
{
	return 63 - __builtin_clzll(size);
}

static void add_free(struct arena *arena, struct extent *extent)
{
	extent->free = true;
	list_append(&arena->free[order_of(extent->size)], &extent->node);
}

/* Sealed, a client cannot shrink it under us; at its end, a stray write() goes nowhere. */
static int create_file(struct arena *arena)
{
	struct rlimit limit;

	arena->fd = memfd_create("xroce-rings", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (arena->fd < 0 || getrlimit(RLIMIT_FSIZE, &limit))
		return -errno;
	arena->size = min(limit.rlim_cur, ARENA_SIZE) / getpagesize() * getpagesize();
	if (!arena->size)
		return -EFBIG;
	if (ftruncate(arena->fd, arena->size) ||
	    fcntl(arena->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
	    lseek(arena->fd, 0, SEEK_END) < 0)
		return -errno;
	return 0;
}

int arena_open(struct arena *arena)
{
	struct extent *all = calloc(1, sizeof(*all));
	int err;

	if (!all)
		return -ENOMEM;
	*arena = (struct arena){ 0 };
	list_init(&arena->extents);
	list_init(&arena->dirty);
	for (size_t i = 0; i < ARRAY_SIZE(arena->free); i++)
		list_init(&arena->free[i]);
	list_append(&arena->extents, &all->by_offset);
	err = create_file(arena);
	if (err) {
		arena_close(arena);
		return err;
	}
	all->size = arena->size;
	add_free(arena, all);
	return 0;
}

void arena_close(struct arena *arena)
{
	struct extent *extent;

	list_for_each_safe(extent, &arena->extents, by_offset)
		free(extent);
	for (uint32_t order = 0; order <= arena->mapped_order; order++)
		if (arena->mappings[order])
			munmap(arena->mappings[order], UINT64_C(1) << order);
	if (arena->fd >= 0)
		close(arena->fd);
}

size_t arena_round(size_t size)
{
	size_t page = getpagesize();

	return DIV_ROUND_UP(size, page) * page;
}

/* Only the first list can hold extents that are too small, and only its first is tried. */
static struct extent *find_free(struct arena *arena, uint64_t size)
{
	for (uint32_t order = order_of(size); order < ARRAY_SIZE(arena->free); order++) {
		struct extent *extent = list_first(&arena->free[order], struct extent, node);

		if (!list_empty(&arena->free[order]) && extent->size >= size)
			return extent;
	}
	return NULL;
}

static bool map_up_to(struct arena *arena, uint64_t end)
{
	uint32_t order = max(order_of(end - 1) + 1, FIRST_MAPPING_ORDER);
	void *base;

	if (order <= arena->mapped_order)
		return true;
	base = mmap(NULL, UINT64_C(1) << order, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
		    arena->fd, 0);
	if (base == MAP_FAILED)
		return false;
	arena->mappings[order] = base;
	arena->mapped_order = order;
	return true;
}

static bool split(struct arena *arena, struct extent *extent, uint64_t size)
{
	struct extent *rest = malloc(sizeof(*rest));

	if (!rest)
		return false;
	*rest = (struct extent){ .offset = extent->offset + size, .size = extent->size - size };
	list_append(extent->by_offset.next, &rest->by_offset);
	add_free(arena, rest);
	extent->size = size;
	return true;
}

int arena_alloc(struct arena *arena, size_t size, struct extent **out)
{
	struct extent *extent = find_free(arena, size);

	if (!extent)
		return -ENOSPC;
	if (!map_up_to(arena, extent->offset + size))
		return -EFAULT;
	if (extent->size > size && !split(arena, extent, size))
		return -ENOMEM;
	list_remove(&extent->node);
	extent->free = false;
	extent->data = arena->mappings[arena->mapped_order] + extent->offset;
	*out = extent;
	return 0;
}

void arena_free(struct arena *arena, struct extent *extent)
{
	list_append(&arena->dirty, &extent->node);
}

static void absorb(struct extent *extent, struct extent *other)
{
	extent->offset = min(extent->offset, other->offset);
	extent->size += other->size;
	list_remove(&other->node);
	list_remove(&other->by_offset);
	free(other);
}

static void merge(struct arena *arena, struct extent *extent, struct list *neighbour)
{
	struct extent *other = container_of(neighbour, struct extent, by_offset);

	if (neighbour != &arena->extents && other->free)
		absorb(extent, other);
}

/* A QP's two rings are neighbours as a rule, and each hole that is punched costs a TLB flush. */
static void absorb_dirty(struct arena *arena, struct extent *extent)
{
	while (extent->size < HOLE_MAX && extent->node.next != &arena->dirty) {
		struct extent *next = container_of(extent->node.next, struct extent, node);

		if (next->offset != extent->offset + extent->size)
			break;
		absorb(extent, next);
	}
}

static void punch_hole(struct arena *arena)
{
	struct extent *extent = list_first(&arena->dirty, struct extent, node);
	uint64_t len;

	absorb_dirty(arena, extent);
	len = min(extent->size - arena->punched, HOLE_MAX);
	/* If this fails the pages stay in use. A new ring sets its own indexes. */
	fallocate(arena->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  extent->offset + arena->punched, len);
	arena->punched += len;
	if (arena->punched < extent->size)
		return;
	arena->punched = 0;
	list_remove(&extent->node);
	merge(arena, extent, extent->by_offset.prev);
	merge(arena, extent, extent->by_offset.next);
	add_free(arena, extent);
}

bool arena_trim(struct arena *arena, uint64_t deadline)
{
	while (!list_empty(&arena->dirty)) {
		punch_hole(arena);
		if (clock_now() >= deadline)
			break;
	}
	return list_empty(&arena->dirty);
}

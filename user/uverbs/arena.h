/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The memory that a context shares with its client: one sparse, sealed memfd. The client maps rings
 * from it by offset, just as it would from the kernel's device. Allocating and freeing take
 * constant time.
 */
#ifndef XROCE_UVERBS_ARENA_H
#define XROCE_UVERBS_ARENA_H

#include "base/list.h"
#include "base/util.h"

#define ARENA_ORDER 32
#define ARENA_SIZE  (UINT64_C(1) << ARENA_ORDER)

struct extent {
	uint64_t offset, size;
	void *data; /* while allocated */
	bool free;
	struct list by_offset;
	struct list node; /* on a free list, or among the dirty */
};

struct arena {
	int fd;
	uint64_t size; /* ARENA_SIZE, or RLIMIT_FSIZE if that is less */
	/*
	 * The nth maps the first 2^n bytes. Each is made when an extent first reaches that far, and
	 * the earlier ones stay for the extents that point into them.
	 */
	uint8_t *mappings[ARENA_ORDER + 1];
	uint32_t mapped_order;
	struct list extents, dirty;
	uint64_t punched;		   /* bytes of the first dirty extent */
	struct list free[ARENA_ORDER + 1]; /* by the logarithm of their size */
};

/* Returns 0 or -errno. */
int arena_open(struct arena *arena);
/* Whatever is allocated or dirty keeps its contents for as long as the client has the file. */
void arena_close(struct arena *arena);

size_t arena_round(size_t size);

/*
 * size is a result of arena_round(). Returns 0, -ENOSPC if the file has no such room, -EFAULT if it
 * cannot be mapped, or -ENOMEM.
 */
int arena_alloc(struct arena *arena, size_t size, struct extent **out);
/* The extent is dirty, and not used again, until arena_trim(). */
void arena_free(struct arena *arena, struct extent *extent);
/*
 * Give the dirty extents' pages back to the kernel, which takes time in proportion to them. Returns
 * false if some are left at the deadline. Each call makes progress.
 */
bool arena_trim(struct arena *arena, uint64_t deadline);

#endif

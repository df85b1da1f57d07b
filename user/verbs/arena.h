/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The memory that a context shares with its client: one sparse, sealed memfd, mapped once. The
 * client maps rings from it by offset, just as it would from the kernel's device.
 */
#ifndef XROCE_VERBS_ARENA_H
#define XROCE_VERBS_ARENA_H

#include "base/list.h"

#define ARENA_SIZE (UINT64_C(4) << 30)

struct arena {
	int fd;
	uint8_t *base;
	struct list free; /* extents, by offset */
	bool closing;	  /* freed ranges keep their contents, which go with the file */
};

/* Returns 0 or -errno. */
int arena_open(struct arena *arena);
void arena_close(struct arena *arena);

size_t arena_round(size_t size);

/* size is a result of arena_round(). Returns an offset, or -ENOMEM. */
int64_t arena_alloc(struct arena *arena, size_t size);
void arena_free(struct arena *arena, uint64_t offset, size_t size);

#endif

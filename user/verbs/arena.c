// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "verbs/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct extent {
	struct list node;
	uint64_t start, end;
};

static bool add_extent(struct list *before, uint64_t start, uint64_t end)
{
	struct extent *extent = malloc(sizeof(*extent));

	if (!extent)
		return false;
	*extent = (struct extent){ .start = start, .end = end };
	list_append(before, &extent->node);
	return true;
}

static void remove_extent(struct extent *extent)
{
	list_remove(&extent->node);
	free(extent);
}

int arena_open(struct arena *arena)
{
	int err;

	list_init(&arena->free);
	arena->base = MAP_FAILED;
	arena->fd = memfd_create("xroce-rings", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (arena->fd < 0)
		return -errno;
	/* Sealed, a client cannot shrink it under us; at its end, a stray write() goes nowhere. */
	if (!ftruncate(arena->fd, ARENA_SIZE) &&
	    !fcntl(arena->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) &&
	    lseek(arena->fd, 0, SEEK_END) >= 0)
		arena->base = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_NORESERVE, arena->fd, 0);
	if (arena->base != MAP_FAILED && add_extent(&arena->free, 0, ARENA_SIZE))
		return 0;
	err = -errno;
	arena_close(arena);
	return err;
}

void arena_close(struct arena *arena)
{
	struct extent *extent;

	list_for_each_safe(extent, &arena->free, node)
		free(extent);
	if (arena->base != MAP_FAILED)
		munmap(arena->base, ARENA_SIZE);
	close(arena->fd);
}

size_t arena_round(size_t size)
{
	size_t page = getpagesize();

	return DIV_ROUND_UP(size, page) * page;
}

int64_t arena_alloc(struct arena *arena, size_t size)
{
	struct extent *extent;

	list_for_each(extent, &arena->free, node) {
		uint64_t offset = extent->start;

		if (extent->end - offset < size)
			continue;
		extent->start += size;
		if (extent->start == extent->end)
			remove_extent(extent);
		return offset;
	}
	return -ENOMEM;
}

void arena_free(struct arena *arena, uint64_t offset, size_t size)
{
	struct extent *extent, *before = NULL, *after = NULL;

	if (!arena->closing)
		fallocate(arena->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
	list_for_each(extent, &arena->free, node) {
		if (extent->start > offset) {
			after = extent;
			break;
		}
		before = extent;
	}
	if (before && before->end == offset) {
		before->end += size;
		if (after && after->start == before->end) {
			before->end = after->end;
			remove_extent(after);
		}
	} else if (after && after->start == offset + size) {
		after->start = offset;
	} else {
		/* If this fails, only a range of offsets is lost: the pages have been freed. */
		add_extent(after ? &after->node : &arena->free, offset, offset + size);
	}
}

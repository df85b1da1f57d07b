/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* This process's mappings, as /proc/self/maps lists them. */
#ifndef XROCE_PRELOAD_MAPPINGS_H
#define XROCE_PRELOAD_MAPPINGS_H

#include <sys/types.h>

#include "base/util.h"

struct mapping {
	uint64_t start, end;
	bool readable, writable, shared;
	ino_t inode;
	const char *path;
};

/* Returns how far from start, and at most to end, mappings that pass the test lie without a gap. */
uint64_t mappings_cover(uint64_t start, uint64_t end,
			bool (*test)(const struct mapping *map, void *arg), void *arg);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Seeded choices. Two sides that make the same calls make the same choices. */
#ifndef XROCE_TORTURE_RANDOM_H
#define XROCE_TORTURE_RANDOM_H

#include "base/util.h"

static inline uint32_t random_between(uint64_t *state, uint32_t least, uint32_t most)
{
	return least + prng_next(state) % (most - least + 1);
}

static inline bool random_chance(uint64_t *state, uint32_t percent)
{
	return prng_next(state) % 100 < percent;
}

/* From 1 to most, with every power of two about as likely as the next. */
static inline uint32_t random_magnitude(uint64_t *state, uint32_t most)
{
	uint32_t limit = most >> random_between(state, 0, 31 - __builtin_clz(most));

	return random_between(state, limit / 2 + 1, limit);
}

#define random_element(state, array) ((array)[prng_next(state) % ARRAY_SIZE(array)])

#endif

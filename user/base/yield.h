/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Yielding hands a core back and forth between threads that all yield. A thread that does not keeps
 * it for a whole time slice, so after such a yield there are none for a while.
 */
#ifndef XROCE_BASE_YIELD_H
#define XROCE_BASE_YIELD_H

#include "base/util.h"

/* A yield that takes longer than this has run another thread. */
#define YIELD_SWITCHED (1500)
/* And than this, one that never gives way: Linux's shortest default slice is 700 us. */
#define YIELD_SLOW (650 * USEC)

/* All zero to begin with. */
struct yield_backoff {
	uint64_t until;
	uint32_t shift;
	uint32_t quick; /* yields since the last slow one */
};

/* After each yield. While slow ones keep coming, the pause grows to 256 times their length. */
static inline void yield_note(struct yield_backoff *backoff, uint64_t now, uint64_t took)
{
	bool again = now - took < backoff->until + 10 * MSEC || backoff->quick < 32;

	backoff->quick++;
	if (took <= YIELD_SLOW)
		return;
	backoff->quick = 0;
	backoff->shift = again ? min(backoff->shift + 2, 8U) : 0;
	backoff->until = now + (min(took, 4 * MSEC) << backoff->shift);
}

#endif

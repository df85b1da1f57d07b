// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/hazard.h"

#include "preload/process.h"
#include "preload/real.h"

#define SLOTS 256

static struct hazard slots[SLOTS];
/* Where this thread last found a free slot. */
static THREAD_LOCAL unsigned int last_slot;

struct hazard *hazard_set(const void *object)
{
	for (unsigned int at = last_slot;; at = (at + 1) % SLOTS) {
		const void *none = NULL;

		if (__atomic_compare_exchange_n(&slots[at].object, &none, object, false,
						__ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
			last_slot = at;
			return &slots[at];
		}
		if (at == SLOTS - 1)
			REAL(sched_yield)();
	}
}

bool hazard_within(const void *start, size_t size)
{
	for (unsigned int at = 0; at < SLOTS; at++) {
		const void *object = __atomic_load_n(&slots[at].object, __ATOMIC_SEQ_CST);

		if ((uintptr_t)object - (uintptr_t)start < size)
			return true;
	}
	return false;
}

void hazard_disown(void)
{
	for (unsigned int at = 0; at < SLOTS; at++)
		if (slots[at].object)
			hazard_clear(&slots[at]);
}

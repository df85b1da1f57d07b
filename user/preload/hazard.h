/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Hazard pointers. A thread that uses an object without the lock names it in a slot, and then
 * checks that it can still be found. Whoever frees the object makes it unreachable, and then checks
 * that no slot names it. A slot must not be held across a cancellation point.
 */
#ifndef XROCE_PRELOAD_HAZARD_H
#define XROCE_PRELOAD_HAZARD_H

#include "base/util.h"

/* Threads on the data path share no cache line here, as they would with a reference count. */
struct hazard {
	_Alignas(64) const void *object;
};

/* Safe in a signal handler. */
struct hazard *hazard_set(const void *object);

static inline void hazard_clear(struct hazard *hazard)
{
	__atomic_store_n(&hazard->object, NULL, __ATOMIC_RELEASE);
}

/* Whether a slot names anything in this range. */
bool hazard_within(const void *start, size_t size);
/* In the child of a fork, where the other threads are gone. */
void hazard_disown(void);

#endif

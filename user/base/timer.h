/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Timers on a clock that the caller supplies. An intrusive pairing heap: arming cannot fail. */
#ifndef XROCE_BASE_TIMER_H
#define XROCE_BASE_TIMER_H

#include <time.h>

#include "base/util.h"

struct timer {
	uint64_t deadline;
	void (*expire)(struct timer *timer);
	bool armed;
	struct timer *child, *next, *prev; /* a first child's prev is its parent */
};

/* All zero is an empty set. */
struct timers {
	struct timer *root;
};

static inline void timer_init(struct timer *timer, void (*expire)(struct timer *))
{
	*timer = (struct timer){ .expire = expire };
}

void timer_arm(struct timers *timers, struct timer *timer, uint64_t deadline);
void timer_cancel(struct timers *timers, struct timer *timer);

/* Fire no later than deadline. Cheap for a deadline that keeps receding; expire must recheck it. */
static inline void timer_arm_by(struct timers *timers, struct timer *timer, uint64_t deadline)
{
	if (deadline != NEVER && (!timer->armed || deadline < timer->deadline))
		timer_arm(timers, timer, deadline);
}

static inline uint64_t timers_next(const struct timers *timers)
{
	return timers->root ? timers->root->deadline : NEVER;
}

/* Disarm and fire every timer that is due, earliest first. */
void timers_run(struct timers *timers, uint64_t now);

/* For the code that is allowed to look at a clock. 0 if there is no such clock. */
uint64_t clock_read(clockid_t clock);
/* CLOCK_MONOTONIC. */
uint64_t clock_now(void);

#endif

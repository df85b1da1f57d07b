// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/timer.h"

#include <time.h>

static struct timer *meld(struct timer *a, struct timer *b)
{
	struct timer *parent, *child;

	if (!a || !b)
		return a ? a : b;
	parent = b->deadline < a->deadline ? b : a;
	child = parent == a ? b : a;
	child->prev = parent;
	child->next = parent->child;
	if (child->next)
		child->next->prev = child;
	parent->child = child;
	return parent;
}

/* Meld siblings in pairs, then the pairs from last to first: this keeps the heap shallow. */
static struct timer *meld_siblings(struct timer *first)
{
	struct timer *pairs = NULL, *root = NULL;

	while (first) {
		struct timer *a = first, *b = a->next;

		first = b ? b->next : NULL;
		a = meld(a, b);
		a->next = pairs;
		pairs = a;
	}
	while (pairs) {
		struct timer *pair = pairs;

		pairs = pair->next;
		pair->next = NULL;
		root = meld(root, pair);
	}
	return root;
}

void timer_cancel(struct timers *timers, struct timer *timer)
{
	if (!timer->armed)
		return;
	timer->armed = false;
	if (timer == timers->root) {
		timers->root = NULL;
	} else {
		if (timer->prev->child == timer)
			timer->prev->child = timer->next;
		else
			timer->prev->next = timer->next;
		if (timer->next)
			timer->next->prev = timer->prev;
	}
	timers->root = meld(timers->root, meld_siblings(timer->child));
}

void timer_arm(struct timers *timers, struct timer *timer, uint64_t deadline)
{
	timer_cancel(timers, timer);
	*timer = (struct timer){ .deadline = deadline, .expire = timer->expire, .armed = true };
	timers->root = meld(timers->root, timer);
}

void timers_run(struct timers *timers, uint64_t now)
{
	while (timers->root && timers->root->deadline <= now) {
		struct timer *timer = timers->root;

		timer_cancel(timers, timer);
		timer->expire(timer);
	}
}

uint64_t clock_read(clockid_t clock)
{
	struct timespec ts;

	return clock_gettime(clock, &ts) ? 0 : ts.tv_sec * SEC + ts.tv_nsec;
}

uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A worker's threads. One is active, and reads and writes clients' memory itself, because handing
 * that to another thread would add two wake-ups to every message. But such an access can sleep for
 * as long as a page fault or the client's mmap_lock takes. So a second thread stands by, and if a
 * pass is overdue and in an access, it takes over: it inherits the worker's lock, suspends that
 * context, starts a new standby and becomes the active thread. The old one, once its access has
 * returned, finishes the packet or the turn that it was at, lets the context run again, and ends.
 */
#ifndef XROCE_DAEMON_THREADS_H
#define XROCE_DAEMON_THREADS_H

#include <semaphore.h>
#include <time.h>

#include "base/util.h"

/* After a pass that was overdue, the standby wakes in each of this many periods. */
#define WARY_PERIODS 8

struct context;
struct poller;
struct thread;

struct threads {
	/* The active thread while it is in an access. Whoever clears this has the worker's lock. */
	struct thread *accessing;
	uint64_t pass_began;
	clockid_t active_clock; /* its CPU time */
	bool stopping;

	int standby_timer;   /* a timerfd, which is postponed while accesses are quick */
	bool timer_wanted;   /* the next access must set it */
	uint64_t wary_until; /* the standby sets it until then */

	/* Under the worker's lock. */
	uint64_t postpone_at, period;
	bool has_accessed; /* in this pass */
	bool has_standby;

	uint32_t count;
	sem_t all_ended;
};

/* Returns 0 or -errno. */
int threads_start(struct poller *poller);
/* Waits for them all, so no context may be stalled. */
void threads_stop(struct poller *poller);

/* Returns false if it is time to stop. */
static inline bool threads_begin_pass(struct threads *threads, uint64_t now)
{
	/* Accesses that sleep, but return before the timer expires, must not keep postponing it. */
	if (threads->has_accessed && now - threads->pass_began >= threads->period / 2) {
		threads->postpone_at = now + WARY_PERIODS * threads->period;
		__atomic_store_n(&threads->wary_until, threads->postpone_at, __ATOMIC_RELAXED);
	}
	threads->has_accessed = false;
	__atomic_store_n(&threads->pass_began, now, __ATOMIC_RELAXED);
	return !__atomic_load_n(&threads->stopping, __ATOMIC_RELAXED);
}

/* For struct host_ops. */
void threads_begin_access(struct context *ctx);
void threads_end_access(struct context *ctx);

#endif

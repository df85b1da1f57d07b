/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How a worker shares the processor with programs that poll. None of this affects what is sent.
 *
 * A program that finds its CQs empty is only waiting. If its worker is awake on the same core, it
 * sleeps until that has news for it (preload/verbs/idle.c). A worker with nothing to do yields, for
 * a short while, and then sleeps. So where the two share a core they hand it back and forth, and
 * where each has its own they spin. If either has to share with others, the worker moves to the
 * program's core. Beside a thread that never gives way, the worker sleeps at once. A worker with a
 * stream of work yields only if one of its programs polls. One that preempts a program at each post
 * naps, so that the program can post the rest. A program that yields by itself is left to do so.
 *
 * A worker has real-time priority only beside a thread that never gives way, and not for bulk work.
 */
#ifndef XROCE_DAEMON_IDLE_POLICY_H
#define XROCE_DAEMON_IDLE_POLICY_H

#include "base/yield.h"
#include "core/worker.h"

/* All zero to begin with. Only the worker's active thread uses it. */
struct idle_policy {
	uint64_t last_pass, last_work;
	uint64_t posted_at;    /* by any program; the caller sets it */
	uint64_t spell_began;  /* of passes that all did work, or 0 */
	uint64_t announced_at; /* to every program, with news or not */
	bool spinning;
	uint64_t spin_left;
	uint32_t spin_debt;
	uint64_t spin_after;
	uint32_t crowded_cpu;	/* if sharing that core set spin_after; otherwise 0 */
	uint64_t crowded_pause; /* the last one's length */
	uint64_t yielded_at, quickest_yield;
	/* Left to make, one each pass, since a yield ran a thread that the worker had not woken. */
	uint32_t shared_yields;
	struct yield_backoff backoff;
	bool last_yield_slow;
	uint64_t bulk_until;
	/* Woken without the lock, since they may take the core. A stale address is harmless. */
	const __u32 *to_wake[32];
	uint32_t wake_count;
	bool has_woken; /* after the previous pass */

	bool never_sleeps;
	bool may_move;
	uint64_t next_look; /* at where the programs poll */
	uint64_t polled_until;
	long preemptions;
	uint64_t quickest_call; /* to count them */
	uint32_t crowded_looks; /* in a row */
	uint32_t move_to;	/* XROCE_ON_CPU(), or 0 */
};

enum rest {
	REST_NONE,
	REST_YIELD,
	REST_NAP, /* a short sleep that nothing ends early */
	REST_SLEEP,
};

/* 1, or more on a processor as slow as an emulated one. Any thread may ask. */
uint64_t idle_slowness(const struct idle_policy *idle);
/* After a sleep, with the lock. A program that took the worker to be asleep could keep its core. */
void idle_wake_up(struct worker *worker);
/* After each pass, with the worker's lock. work counts its packets and posts, and
 * has_work is whether it left any. */
enum rest idle_choose(struct idle_policy *idle, struct worker *worker, uint32_t work,
		      bool has_work);
/* Then without the lock. The caller does the sleeping. */
void idle_rest(struct idle_policy *idle, enum rest rest);

#endif

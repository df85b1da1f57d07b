// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/idle_policy.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "daemon/priority.h"
#include "uverbs/context.h"

/* Longer than a round trip on a LAN. */
#define SPIN_TIME (100 * USEC)
/*
 * For a program that polls, whose core is in use anyway, and between bursts of bulk traffic. Longer
 * than a step of a collective.
 */
#define LONG_SPIN_TIME (400 * USEC)
/* The most that a pass counts toward these, however long other threads have had the core. */
#define SPIN_PASS_MAX  USEC
#define VAIN_SPIN_COST 8
#define SPIN_DEBT_MAX  (16 * VAIN_SPIN_COST)
#define SPIN_PAUSE     (100 * MSEC)
/* A spell of work that is longer than this is a stream, whose news can wait until it pauses. */
#define STREAM_MIN (20 * USEC)
/* A program may be polling other things too. A worker with nothing to do wakes it sooner. */
#define WAIT_MAX      (500 * USEC)
#define IDLE_WAIT_MAX (100 * USEC)
/* Where system calls are slow, so is everything else, and spins and waits grow in proportion. */
#define USUAL_CALL   UINT64_C(300)
#define SLOW_CALL    (4 * USUAL_CALL)
#define SLOWNESS_MAX UINT64_C(8)
/* For a program that may be spinning on memory. */
#define YIELD_PERIOD (5 * USEC)
/* For threads that the worker knows nothing of. */
#define YIELD_PERIOD_ALONE (50 * USEC)
/* A yield that takes this many times the quickest has run another thread. */
#define SWITCH_FACTOR 3
/* Between scheduling groups many yields run nothing, though other threads are waiting. */
#define SHARED_YIELDS 16
/* Time for about a hundred posts. */
#define NAP_TIME      (20 * USEC)
#define LOOK_PERIOD   MSEC
#define CROWDED_LOOKS 2
/* More than other workers take to move away. */
#define PASSIVE_CROWDED_LOOKS 8
#define CROWDED_PAUSE_MIN     (8 * MSEC)
/* In one program. Any others wake by their timeout. */
#define WAKE_THREADS_MAX 32
/* Longer than a program that polls is kept off its core. */
#define POLLER_MEMORY (20 * MSEC)
/* A pass with this many packets is bulk traffic, as is a spell of WAIT_MAX. */
#define BULK_PACKETS 32
#define BULK_MEMORY  (20 * MSEC)

uint64_t idle_slowness(const struct idle_policy *idle)
{
	uint64_t call = counter_read(&idle->quickest_call);

	return call < SLOW_CALL ? 1 : min(call / USUAL_CALL, SLOWNESS_MAX);
}

static uint32_t this_cpu(void)
{
	return XROCE_ON_CPU(sched_getcpu()) & XROCE_CPU_MASK;
}

enum audience {
	MISINFORMED, /* about the worker's CPU */
	WITH_NEWS,
	EVERYONE,
};

static void wake_programs(struct idle_policy *idle)
{
	while (idle->wake_count)
		syscall(SYS_futex, idle->to_wake[--idle->wake_count], FUTEX_WAKE, WAKE_THREADS_MAX);
}

static void set_announcement(struct context *ctx, uint32_t cpu)
{
	ctx->announced = ((ctx->announced | XROCE_CPU_MASK) + 1) | cpu;
	__atomic_store_n(&ctx->doorbell->worker, ctx->announced, __ATOMIC_SEQ_CST);
}

/* Returns false if some are left for the next pass: clients choose how many there are to wake. */
static bool announce(struct idle_policy *idle, struct worker *worker, uint32_t cpu,
		     enum audience audience)
{
	struct context *ctx;
	bool to_all = true;

	list_for_each(ctx, &worker->watched, watched) {
		struct xroce_doorbell *db = ctx->doorbell;

		if ((ctx->announced & XROCE_CPU_MASK) == cpu &&
		    audience < (ctx->has_news ? WITH_NEWS : EVERYONE)) {
			to_all = false;
			continue;
		}
		if (idle->wake_count == ARRAY_SIZE(idle->to_wake)) {
			list_rotate_to_front(&worker->watched, &ctx->watched);
			/* Those woken wait again, so this could otherwise be due in every pass. */
			if (audience == EVERYONE)
				idle->announced_at = idle->last_pass;
			return false;
		}
		ctx->has_news = false;
		/* A program sets waiting and then reads this, so one side sees the other. */
		set_announcement(ctx, cpu);
		if (!__atomic_load_n(&db->waiting, __ATOMIC_SEQ_CST))
			continue;
		__atomic_store_n(&db->waiting, false, __ATOMIC_SEQ_CST);
		idle->to_wake[idle->wake_count++] = &db->worker;
	}
	if (to_all)
		idle->announced_at = idle->last_pass;
	return true;
}

void idle_wake_up(struct worker *worker)
{
	uint32_t cpu = this_cpu();
	struct context *ctx;

	list_for_each(ctx, &worker->watched, watched)
		set_announcement(ctx, cpu);
}

/* With only passive programs a worker has no core to move to, and here it waits for slices. */
static void pause_while_crowded(struct idle_policy *idle, uint32_t here, uint64_t now)
{
	if (idle->crowded_looks >= PASSIVE_CROWDED_LOOKS && now >= idle->spin_after &&
	    now >= max(idle->polled_until, idle->posted_at + POLLER_MEMORY)) {
		/* The other threads may only be starting, and about to move. */
		uint64_t pause = now < idle->spin_after + SPIN_PAUSE ? 4 * idle->crowded_pause : 0;

		idle->crowded_pause = min(max(pause, CROWDED_PAUSE_MIN), SPIN_PAUSE);
		idle->spin_after = now + idle->crowded_pause;
		idle->crowded_cpu = here;
	} else if (idle->crowded_cpu && (now >= idle->spin_after || idle->crowded_cpu != here)) {
		/* If the kernel has woken it elsewhere, that is most likely an idle core. */
		idle->crowded_looks = PASSIVE_CROWDED_LOOKS - CROWDED_LOOKS;
		idle->spin_after = min(idle->spin_after, now);
		idle->crowded_cpu = 0;
	}
}

static void look_at_programs(struct idle_policy *idle, struct worker *worker, uint64_t now)
{
	uint32_t here = this_cpu(), there = 0;
	struct rusage usage = { 0 };
	uint64_t began = clock_now(), took;
	bool crowded, shared = false;
	struct context *ctx;

	getrusage(RUSAGE_THREAD, &usage);
	took = clock_now() - began;
	__atomic_store_n(&idle->quickest_call, min(idle->quickest_call ?: took, took),
			 __ATOMIC_RELAXED);
	crowded = usage.ru_nivcsw != idle->preemptions;
	idle->preemptions = usage.ru_nivcsw;
	list_for_each(ctx, &worker->watched, watched) {
		uint32_t poller = __atomic_exchange_n(&ctx->doorbell->poller, 0, __ATOMIC_RELAXED);

		there = poller & XROCE_CPU_MASK ?: there;
		shared |= (poller & XROCE_CPU_MASK) == here;
		crowded |= !!(poller & XROCE_CROWDED);
	}
	idle->crowded_looks = crowded && !shared ? idle->crowded_looks + 1 : 0;
	if (idle->may_move && idle->crowded_looks >= CROWDED_LOOKS)
		idle->move_to = there;
	if (there)
		idle->polled_until = now + POLLER_MEMORY;
	pause_while_crowded(idle, here, now);
	idle->next_look = now + LOOK_PERIOD;
}

/*
 * A yield may not reach a program in another scheduling group, so a spin can be what delays the
 * work that it waits for. A spin that finds work pays off one unit of the debt for those that do
 * not.
 */
static void end_spin(struct idle_policy *idle, bool found_work, uint64_t now)
{
	idle->spinning = false;
	if (found_work) {
		idle->spin_debt -= !!idle->spin_debt;
	} else if ((idle->spin_debt += VAIN_SPIN_COST) >= SPIN_DEBT_MAX) {
		/* Each vain spin may delay a message, so few are tried before the next pause. */
		idle->spin_debt = SPIN_DEBT_MAX - 2 * VAIN_SPIN_COST;
		idle->spin_after = now + SPIN_PAUSE;
		idle->crowded_cpu = 0;
	}
}

static void note_pass(struct idle_policy *idle, bool did_work, uint64_t now)
{
	uint64_t spun = min(now - idle->last_pass, idle_slowness(idle) * SPIN_PASS_MAX);

	idle->spin_left -= min(spun, idle->spin_left);
	idle->last_pass = now;
	if (idle->spinning && (did_work || !idle->spin_left))
		end_spin(idle, did_work, now);
}

static bool is_in_long_spell(const struct idle_policy *idle)
{
	return idle->spell_began && idle->last_pass - idle->spell_began >= WAIT_MAX;
}

static void note_work(struct idle_policy *idle, uint32_t work, uint64_t pass_began)
{
	idle->spell_began = idle->spell_began ?: pass_began;
	idle->last_work = idle->last_pass;
	if (work >= BULK_PACKETS || is_in_long_spell(idle))
		idle->bulk_until = idle->last_pass + BULK_MEMORY;
	idle->spin_left = idle->last_pass < max(idle->polled_until, idle->bulk_until)
				  ? LONG_SPIN_TIME
				  : SPIN_TIME;
	idle->spin_left *= idle_slowness(idle);
}

static bool has_preempted_poster(struct worker *worker)
{
	uint32_t posting_here = this_cpu() | XROCE_POSTING;
	struct context *ctx;

	list_for_each(ctx, &worker->watched, watched) {
		if (__atomic_load_n(&ctx->doorbell->poller, __ATOMIC_RELAXED) != posting_here)
			continue;
		__atomic_store_n(&ctx->doorbell->poller, 0, __ATOMIC_RELAXED);
		return true;
	}
	return false;
}

static bool programs_are_waiting(const struct worker *worker)
{
	const struct context *ctx;

	list_for_each(ctx, &worker->watched, watched)
		if (!__atomic_load_n(&ctx->doorbell->waiting, __ATOMIC_RELAXED))
			return false;
	return true;
}

static bool yield_is_due(const struct idle_policy *idle, const struct worker *worker, uint64_t now)
{
	uint64_t since = (now - idle->yielded_at) / idle_slowness(idle);

	return idle->shared_yields || since >= YIELD_PERIOD_ALONE ||
	       ((idle->has_woken || since >= YIELD_PERIOD) && !programs_are_waiting(worker));
}

static bool announcement_is_due(const struct idle_policy *idle, uint64_t now)
{
	uint64_t factor = idle_slowness(idle);

	return now - idle->announced_at >= factor * WAIT_MAX ||
	       now - max(idle->announced_at, idle->last_work) >= factor * IDLE_WAIT_MAX;
}

enum rest idle_choose(struct idle_policy *idle, struct worker *worker, uint32_t work, bool has_work)
{
	bool did_work = work;
	uint64_t now = did_work ? clock_now() : worker->engine.now;
	bool overdue;

	if (idle->never_sleeps) {
		announce(idle, worker, XROCE_OWN_CPU, MISINFORMED);
		return REST_NONE;
	}
	note_pass(idle, did_work, now);
	if (did_work)
		note_work(idle, work, worker->engine.now);
	/* A look takes a system call, which is best made when no message waits for it. */
	if (now >= idle->next_look + (did_work ? LOOK_PERIOD : 0))
		look_at_programs(idle, worker, now);
	if (idle->move_to) {
		/* Once there, it could not run to say so until the program's slice had ended. */
		announce(idle, worker, idle->move_to, MISINFORMED);
		return REST_NONE;
	}
	overdue = announcement_is_due(idle, now);
	if (did_work && worker->engine.now - idle->spell_began >= STREAM_MIN) {
		announce(idle, worker, this_cpu(), overdue ? EVERYONE : MISINFORMED);
		return overdue && now < idle->polled_until && now >= idle->backoff.until
			       ? REST_YIELD
			       : REST_NONE;
	}
	if (!has_work)
		idle->spell_began = 0;
	if (!has_work && (!idle->spin_left || now < max(idle->backoff.until, idle->spin_after))) {
		idle->spinning = false;
		idle->spin_left = 0;
		if (!announce(idle, worker, 0, WITH_NEWS))
			return REST_NONE;
		return has_preempted_poster(worker) ? REST_NAP : REST_SLEEP;
	}
	idle->spinning = !has_work;
	announce(idle, worker, this_cpu(), overdue ? EVERYONE : WITH_NEWS);
	if (has_work)
		return REST_NONE;
	/* A program that is woken often takes the core at once, and has posted by the next pass. */
	if (idle->wake_count)
		return now < idle->bulk_until ? REST_YIELD : REST_NONE;
	return yield_is_due(idle, worker, now) ? REST_YIELD : REST_NONE;
}

/* The thread stays free to be moved again. A client names the CPU, so it may be any number. */
static void move(uint32_t cpu)
{
	cpu_set_t allowed, one;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) || !CPU_ISSET(cpu, &allowed))
		return;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (!sched_setaffinity(0, sizeof(one), &one))
		sched_setaffinity(0, sizeof(allowed), &allowed);
}

/* Only a thread that never gives way calls for real-time priority, and bulk work never gets it. */
static enum priority priority_for(const struct idle_policy *idle, enum rest rest)
{
	bool bulk = idle->last_pass < idle->bulk_until;

	if (idle->never_sleeps)
		return PRIORITY_RAISED;
	if (rest == REST_YIELD || (rest == REST_NONE && bulk))
		return PRIORITY_LEVEL;
	return idle->last_yield_slow && !bulk ? PRIORITY_RAISED : PRIORITY_PROMPT;
}

void idle_rest(struct idle_policy *idle, enum rest rest)
{
	bool for_program = idle->has_woken;
	uint64_t began, took;

	idle->has_woken = idle->wake_count;
	wake_programs(idle);
	if (idle->move_to)
		move(idle->move_to - 1);
	idle->move_to = 0;
	/* Changing priority is too dear for every burst. */
	if (rest != REST_NONE || idle->never_sleeps || is_in_long_spell(idle))
		priority_set(priority_for(idle, rest), idle->last_pass);
	if (rest == REST_NAP)
		nanosleep(&(struct timespec){ .tv_nsec = NAP_TIME }, NULL);
	if (rest != REST_YIELD)
		return;
	began = clock_now();
	sched_yield();
	took = clock_now() - began;
	idle->yielded_at = began + took;
	idle->quickest_yield = min(idle->quickest_yield ?: took, took);
	if (took <= SWITCH_FACTOR * idle->quickest_yield)
		idle->shared_yields -= !!idle->shared_yields;
	else if (!for_program)
		idle->shared_yields = SHARED_YIELDS;
	/* On a slow processor others' short jobs take as long as the shortest slice. */
	took /= min(idle_slowness(idle), UINT64_C(2));
	yield_note(&idle->backoff, idle->yielded_at, took);
	idle->last_yield_slow = took > YIELD_SLOW;
	if (idle->last_yield_slow)
		priority_set(priority_for(idle, REST_SLEEP), idle->yielded_at);
}

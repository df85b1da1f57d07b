// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/threads.h"

#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/poller.h"
#include "daemon/priority.h"
#include "uverbs/context.h"

/* An access that sleeps delays the other clients by at most this limit and one period. */
#define PASS_LIMIT   (2 * MSEC)
#define WATCH_PERIOD (4 * MSEC)
#define RUNNING_TEST (250 * USEC)
/* In place of PASS_LIMIT for a thread that is running, as on a slow processor. */
#define RUNNING_PASS_LIMIT (14 * MSEC)
/* With no standby, the worker and then the control thread would wait for a stopped client. */
#define LONE_WAIT_MAX (250 * MSEC)
#define STACK_SIZE    (1 << 20)

struct thread {
	struct poller *poller;
	struct context *ctx; /* of its latest access */
	bool replaced;
	clockid_t cpu_clock;
	struct dma dma;
	struct inbox inbox;
};

static _Thread_local struct thread *self;

/* A slow processor takes longer over its passes, and over setting a timer. */
static uint64_t watch_period(const struct threads *threads)
{
	const struct idle_policy *idle = &container_of(threads, struct poller, threads)->idle;

	return DIV_ROUND_UP(idle_slowness(idle), 2) * WATCH_PERIOD;
}

static void wake_standby_in(const struct threads *threads, uint64_t delay)
{
	timerfd_settime(threads->standby_timer, 0,
			&(struct itimerspec){ .it_value.tv_nsec = (long)delay }, NULL);
}

/* A standby that woke in each period would take the core from a worker or a program each time. */
static void postpone_standby(struct threads *threads)
{
	__atomic_store_n(&threads->timer_wanted, false, __ATOMIC_SEQ_CST);
	wake_standby_in(threads, watch_period(threads) + PASS_LIMIT);
}

void threads_begin_access(struct context *ctx)
{
	struct threads *threads = &poller_of(ctx->worker)->threads;
	bool is_due;

	/* The control thread never touches a client's memory. */
	assert(self);
	assert(self->replaced ? ctx == self->ctx : !ctx->memory.suspended);
	memory_deadline =
		self->replaced || threads->has_standby ? NEVER : clock_now() + LONE_WAIT_MAX;
	if (self->replaced) {
		poller_nudge(ctx->worker);
		worker_unlock(ctx->worker);
		return;
	}
	self->ctx = ctx;
	threads->has_accessed = true;
	is_due = threads->pass_began >= threads->postpone_at;
	if (is_due) {
		threads->period = watch_period(threads);
		threads->postpone_at = threads->pass_began + threads->period;
	}
	/* The standby sets timer_wanted and then reads accessing, so one sees the other. */
	__atomic_store_n(&threads->accessing, self, __ATOMIC_SEQ_CST);
	if (is_due || __atomic_load_n(&threads->timer_wanted, __ATOMIC_SEQ_CST))
		postpone_standby(threads);
}

static bool claim_lock(struct threads *threads, struct thread *accessing)
{
	return __atomic_compare_exchange_n(&threads->accessing, &accessing, NULL, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

void threads_end_access(struct context *ctx)
{
	if (!self->replaced && claim_lock(&self->poller->threads, self))
		return;
	self->replaced = true;
	worker_lock(ctx->worker, &self->dma);
	ctx->worker->engine.interrupted = true;
}

/* Until an access may have been sleeping for too long. */
static void wait_for_timer(struct threads *threads)
{
	bool is_wary = clock_now() < __atomic_load_n(&threads->wary_until, __ATOMIC_RELAXED);
	uint64_t expirations;

	__atomic_store_n(&threads->timer_wanted, !is_wary, __ATOMIC_SEQ_CST);
	if (is_wary || __atomic_load_n(&threads->accessing, __ATOMIC_SEQ_CST))
		wake_standby_in(threads, watch_period(threads));
	if (TEMP_FAILURE_RETRY(read(threads->standby_timer, &expirations, sizeof(expirations))) < 0)
		abort();
}

static bool active_is_running(const struct threads *threads)
{
	clockid_t clock = __atomic_load_n(&threads->active_clock, __ATOMIC_RELAXED);
	uint64_t before = clock_read(clock);

	usleep(RUNNING_TEST / USEC);
	return clock_read(clock) - before >= RUNNING_TEST / 2;
}

static uint64_t pass_age(const struct threads *threads)
{
	uint64_t began = __atomic_load_n(&threads->pass_began, __ATOMIC_RELAXED);

	return clock_now() - began;
}

/* Returns the stalled thread, whose hold on the lock is now ours; or NULL when stopping. */
static struct thread *stand_by(struct threads *threads)
{
	priority_set(PRIORITY_PROMPT, clock_now());
	while (!__atomic_load_n(&threads->stopping, __ATOMIC_RELAXED)) {
		struct thread *accessing;
		uint64_t age;

		wait_for_timer(threads);
		accessing = __atomic_load_n(&threads->accessing, __ATOMIC_ACQUIRE);
		age = pass_age(threads);
		if (accessing && age >= PASS_LIMIT &&
		    (age >= RUNNING_PASS_LIMIT ||
		     (!active_is_running(threads) && pass_age(threads) >= PASS_LIMIT)) &&
		    claim_lock(threads, accessing))
			return accessing;
	}
	return NULL;
}

static void *standby_main(void *arg);

/* A thread inherits its creator's priority and, without cpus, its CPUs. */
static int spawn(struct poller *poller, void *(*main)(void *), const cpu_set_t *cpus)
{
	/* Mapped, so that only as much of its buffers as is used takes memory. */
	struct thread *new = mmap(NULL, sizeof(*new), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attr;
	pthread_t thread;
	int err;

	if (new == MAP_FAILED)
		return -errno;
	new->poller = poller;
	pthread_attr_init(&attr);
	__atomic_fetch_add(&poller->threads.count, 1, __ATOMIC_RELAXED);
	err = pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	err = err ?: pthread_attr_setstacksize(&attr, STACK_SIZE);
	if (!err && cpus)
		err = pthread_attr_setaffinity_np(&attr, sizeof(*cpus), cpus);
	err = err ?: pthread_create(&thread, &attr, main, new);
	if (err) {
		__atomic_fetch_sub(&poller->threads.count, 1, __ATOMIC_RELAXED);
		munmap(new, sizeof(*new));
	}
	pthread_attr_destroy(&attr);
	return -err;
}

static bool take_over(struct poller *poller)
{
	struct thread *stalled = stand_by(&poller->threads);
	int err;

	if (!stalled)
		return false;
	poller->worker.engine.dma = &self->dma;
	poller->worker.engine.now = clock_now();
	inbox_inherit(&self->inbox, &stalled->inbox);
	/* Their payload is in the stalled thread's buffer. */
	transmit_flush(&poller->sender);
	context_stall(stalled->ctx);
	err = spawn(poller, standby_main, NULL);
	poller->threads.has_standby = !err;
	if (err)
		log_limited(
			"cannot start a thread (%s), so clients may wait for each other's memory; raise xroced's `ulimit -u`",
			strerror(-err));
	return true;
}

/* Entered with the worker's lock. Returns whether this thread is needed as the standby. */
static bool be_active(struct poller *poller)
{
	bool needed = false;

	poller->inbox = &self->inbox;
	__atomic_store_n(&poller->threads.active_clock, self->cpu_clock, __ATOMIC_RELAXED);
	poller_run(poller);
	if (self->replaced) {
		assert(!dma_pending(&self->dma));
		self->replaced = false;
		context_unstall(self->ctx);
		poller_nudge(&poller->worker);
		needed = !poller->threads.has_standby;
		poller->threads.has_standby = true;
	}
	worker_unlock(&poller->worker);
	return needed;
}

static void run(struct thread *thread, bool standby)
{
	struct poller *poller = thread->poller;

	self = thread;
	pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
	if (!standby) {
		worker_lock(&poller->worker, &thread->dma);
		standby = be_active(poller);
	}
	while (standby && take_over(poller))
		standby = be_active(poller);
	self = NULL;
	munmap(thread, sizeof(*thread));
	if (!__atomic_sub_fetch(&poller->threads.count, 1, __ATOMIC_ACQ_REL))
		sem_post(&poller->threads.all_ended);
}

static void *active_main(void *arg)
{
	run(arg, false);
	return NULL;
}

static void *standby_main(void *arg)
{
	run(arg, true);
	return NULL;
}

int threads_start(struct poller *poller)
{
	const struct options *options = poller->datapath->options;
	struct threads *threads = &poller->threads;
	cpu_set_t set, *cpus = options->cpu_count ? &set : NULL;

	CPU_ZERO(&set);
	if (cpus)
		CPU_SET(options->cpus[poller->worker.index % options->cpu_count], cpus);
	threads->standby_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (threads->standby_timer < 0 || sem_init(&threads->all_ended, false, 0))
		return -errno;
	threads->has_standby = true;
	return spawn(poller, active_main, cpus) ?: spawn(poller, standby_main, cpus);
}

void threads_stop(struct poller *poller)
{
	struct threads *threads = &poller->threads;

	worker_pause(&poller->worker);
	__atomic_store_n(&threads->stopping, true, __ATOMIC_RELAXED);
	worker_resume(&poller->worker);
	mailbox_wake(&poller->mailbox);
	wake_standby_in(threads, 1);
	TEMP_FAILURE_RETRY(sem_wait(&threads->all_ended));
	close(threads->standby_timer);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/threads.h"

#include <assert.h>
#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/poller.h"
#include "uverbs/context.h"

/* Slow memory delays the other clients by at most the sum of these. */
#define BATCH_LIMIT  (2 * MSEC)
#define STANDBY_TICK (4 * MSEC)
/* After this long without a batch the standby stops ticking, and the next access wakes it. */
#define STANDBY_IDLE (20 * MSEC)
#define STACK_SIZE   (1 << 20)

struct thread {
	struct worker *worker;
	struct context *ctx; /* of its latest access */
	bool replaced;
	struct dma dma;
};

static _Thread_local struct thread *self;

void threads_begin_access(struct context *ctx)
{
	struct threads *threads = &worker_of_lane(ctx->lane)->threads;

	/* The control thread never touches a client's memory. */
	assert(self);
	assert(self->replaced ? ctx == self->ctx : !ctx->memory.suspended);
	if (self->replaced) {
		worker_nudge(ctx->lane);
		lane_unlock(ctx->lane);
		return;
	}
	self->ctx = ctx;
	/* The standby sets standby_asleep and then reads accessing, so one sees the other. */
	__atomic_store_n(&threads->accessing, self, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&threads->standby_asleep, __ATOMIC_SEQ_CST) &&
	    __atomic_exchange_n(&threads->standby_asleep, false, __ATOMIC_SEQ_CST))
		sem_post(&threads->wake_standby);
}

static bool claim_lock(struct threads *threads, struct thread *accessing)
{
	return __atomic_compare_exchange_n(&threads->accessing, &accessing, NULL, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

void threads_end_access(struct context *ctx)
{
	if (!self->replaced && claim_lock(&self->worker->threads, self))
		return;
	self->replaced = true;
	lane_lock(ctx->lane, &self->dma);
	ctx->lane->engine.interrupted = true;
}

static void sleep_until_access(struct threads *threads)
{
	__atomic_store_n(&threads->standby_asleep, true, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&threads->accessing, __ATOMIC_SEQ_CST))
		sem_wait(&threads->wake_standby);
	__atomic_store_n(&threads->standby_asleep, false, __ATOMIC_SEQ_CST);
}

/* Returns the stalled thread, whose hold on the lane is now ours; or NULL if it is time to stop. */
static struct thread *stand_by(struct threads *threads)
{
	while (!__atomic_load_n(&threads->stopping, __ATOMIC_RELAXED)) {
		struct thread *accessing;
		uint64_t began, age;

		usleep(STANDBY_TICK / USEC);
		accessing = __atomic_load_n(&threads->accessing, __ATOMIC_ACQUIRE);
		began = __atomic_load_n(&threads->batch_began, __ATOMIC_RELAXED);
		age = clock_now() - began;
		if (accessing && age >= BATCH_LIMIT && claim_lock(threads, accessing))
			return accessing;
		if (!accessing && age >= STANDBY_IDLE)
			sleep_until_access(threads);
	}
	return NULL;
}

static void *standby_main(void *arg);

/* A thread inherits its creator's priority and, without cpus, its CPUs. */
static int spawn(struct worker *worker, void *(*main)(void *), const cpu_set_t *cpus)
{
	pthread_attr_t attr;
	pthread_t thread;
	int err = pthread_attr_init(&attr);

	if (err)
		return -err;
	__atomic_fetch_add(&worker->threads.count, 1, __ATOMIC_RELAXED);
	err = pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	err = err ?: pthread_attr_setstacksize(&attr, STACK_SIZE);
	if (!err && cpus)
		err = pthread_attr_setaffinity_np(&attr, sizeof(*cpus), cpus);
	err = err ?: pthread_create(&thread, &attr, main, worker);
	if (err)
		__atomic_fetch_sub(&worker->threads.count, 1, __ATOMIC_RELAXED);
	pthread_attr_destroy(&attr);
	return -err;
}

static bool take_over(struct worker *worker)
{
	struct thread *stalled = stand_by(&worker->threads);
	int err;

	if (!stalled)
		return false;
	worker->lane.engine.dma = &self->dma;
	worker->lane.engine.now = clock_now();
	context_stall(stalled->ctx);
	err = spawn(worker, standby_main, NULL);
	worker->threads.has_standby = !err;
	if (err)
		log_limited(
			"cannot start a thread (%s), so clients may wait for each other's memory; raise xroced's `ulimit -u`",
			strerror(-err));
	return true;
}

/* Entered with the lane's lock. Returns whether this thread is needed as the standby. */
static bool be_active(struct worker *worker)
{
	bool needed = false;

	worker_run(worker);
	if (self->replaced) {
		assert(!dma_pending(&self->dma));
		self->replaced = false;
		context_unstall(self->ctx);
		worker_nudge(&worker->lane);
		needed = !worker->threads.has_standby;
		worker->threads.has_standby = true;
	}
	lane_unlock(&worker->lane);
	return needed;
}

static void run(struct worker *worker, bool standby)
{
	struct thread thread = { .worker = worker };

	self = &thread;
	if (!standby) {
		lane_lock(&worker->lane, &thread.dma);
		standby = be_active(worker);
	}
	while (standby && take_over(worker))
		standby = be_active(worker);
	self = NULL;
	if (!__atomic_sub_fetch(&worker->threads.count, 1, __ATOMIC_ACQ_REL))
		sem_post(&worker->threads.all_ended);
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

int threads_start(struct worker *worker, int cpu)
{
	struct threads *threads = &worker->threads;
	cpu_set_t set, *cpus = cpu < 0 ? NULL : &set;

	CPU_ZERO(&set);
	if (cpus)
		CPU_SET(cpu, cpus);
	if (sem_init(&threads->wake_standby, false, 0) || sem_init(&threads->all_ended, false, 0))
		return -errno;
	threads->has_standby = true;
	return spawn(worker, active_main, cpus) ?: spawn(worker, standby_main, cpus);
}

void threads_stop(struct worker *worker)
{
	struct threads *threads = &worker->threads;

	lane_pause(&worker->lane);
	__atomic_store_n(&threads->stopping, true, __ATOMIC_RELAXED);
	lane_resume(&worker->lane);
	mailbox_wake(&worker->mailbox);
	sem_post(&threads->wake_standby);
	TEMP_FAILURE_RETRY(sem_wait(&threads->all_ended));
}

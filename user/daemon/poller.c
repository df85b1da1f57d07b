// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/poller.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "daemon/daemon.h"
#include "daemon/receive.h"
#include "uverbs/suspend.h"

#define MAILBOX_SIZE 1024
/* Well within what a peer with the default receive ring can take, at two buffers a frame. */
#define MAX_IN_FLIGHT 512U
#define EVENT_BATCH   32
/* A busy worker still looks this often for doorbells that it is not polling. */
#define EPOLL_PERIOD (50 * USEC)
/* Nothing announces that the kernel has room to transmit again. */
#define BLOCKED_RETRY (50 * USEC)

/* The data of an epoll event that only wakes. Doorbells have their context's index. */
#define WAKE_ONLY UINT64_MAX

static void set_timer(struct worker *worker, uint64_t deadline)
{
	struct itimerspec when = { .it_value = { deadline / SEC, deadline % SEC } };

	/* Setting a timer is dear in a virtual machine, so let an early one fire. */
	if (deadline >= worker->wakes_at && worker->wakes_at > worker->lane.engine.now)
		return;
	worker->wakes_at = deadline;
	if (deadline != NEVER)
		timerfd_settime(worker->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

/* The workers that have packets in flight divide the budget. One that sends alone has it all. */
static void share_budget(struct worker *worker)
{
	struct engine *engine = &worker->lane.engine;
	uint32_t *senders = &worker->daemon->sending_workers;
	bool sending = engine->in_flight;

	if (sending != worker->sending)
		__atomic_fetch_add(senders, sending - worker->sending, __ATOMIC_RELAXED);
	worker->sending = sending;
	engine->budget = max(engine->max_in_flight / (counter_read(senders) + !sending), 1U);
}

/*
 * The backlogs come last. They hold the frames of the contexts whose memory is slow, so everything
 * else has been done by the time that one of those stalls again.
 */
static enum rest run_batch(struct worker *worker)
{
	struct lane *lane = &worker->lane;
	struct engine *engine = &lane->engine;
	uint32_t received, sent;
	bool posted, drained;

	worker->blocked = worker->ring_full = false;
	/* Receive first: an ACK that is waiting in the ring must not be taken for a timeout. */
	received = receive_frames(worker);
	if (engine->interrupted)
		return REST_NONE;
	drained = received < RX_BUDGET;
	posted = lane_poll(lane);
	if (posted)
		pace_note_post(&worker->pace, engine);
	if (drained || timers_next(&engine->timers) + MSEC <= engine->now)
		timers_run(&engine->timers, engine->now);
	share_budget(worker);
	sent = engine_run(engine);
	transmit_flush(&worker->sender);
	if (worker->ring_full)
		counter_inc(&lane->host->counters.tx_full);
	received += receive_backlogs(worker);
	if (engine->interrupted)
		return REST_NONE;
	suspensions_end_batch(lane);
	share_budget(worker);

	if (worker->daemon->options->busy_poll || !drained || !list_empty(&lane->backlogged) ||
	    (engine_has_work(engine) && !worker->blocked))
		return REST_NONE;
	return pace_choose(&worker->pace, engine, received || posted || sent);
}

static bool try_sleep(struct worker *worker)
{
	struct engine *engine = &worker->lane.engine;
	uint64_t deadline;

	if (!lane_try_sleep(&worker->lane) || !mailbox_try_sleep(&worker->mailbox))
		return false;
	deadline = timers_next(&engine->timers);
	if (worker->blocked || worker->sender.unsent_ports)
		deadline = min(deadline, engine->now + BLOCKED_RETRY);
	set_timer(worker, deadline);
	return true;
}

void worker_run(struct worker *worker)
{
	struct lane *lane = &worker->lane;
	struct dma *dma = lane->engine.dma;
	struct epoll_event events[EVENT_BATCH];
	uint64_t next_look = 0;
	int count = 0;

	while (threads_begin_batch(&worker->threads, lane->engine.now)) {
		uint64_t now = lane->engine.now;
		enum rest rest;

		if (!next_look)
			next_look = now + EPOLL_PERIOD;
		while (count > 0)
			if (events[--count].data.u64 != WAKE_ONLY)
				lane_watch(lane, events[count].data.u64);
		rest = run_batch(worker);
		if (lane->engine.interrupted)
			return;
		if (rest == REST_SLEEP && !try_sleep(worker))
			rest = REST_NONE;
		lane_unlock(lane);

		pace_nap(rest);
		if (rest == REST_SLEEP || now >= next_look) {
			count = epoll_wait(lane->epoll_fd, events, EVENT_BATCH,
					   rest == REST_SLEEP ? -1 : 0);
			next_look = 0;
		}
		lane_lock(lane, dma);
	}
}

void worker_nudge(struct lane *lane)
{
	struct worker *worker = worker_of_lane(lane);
	uint64_t deadline = timers_next(&lane->engine.timers);

	share_budget(worker);
	if (!transmit_flush(&worker->sender) || lane_has_work(lane) || !list_empty(&lane->awaited))
		mailbox_wake(&worker->mailbox);
	else if (deadline < worker->wakes_at)
		set_timer(worker, deadline);
}

int worker_watch_socket(struct worker *worker, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.u64 = WAKE_ONLY };

	return epoll_ctl(worker->lane.epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

/* Failure ends the process, so nothing is undone. */
int worker_create(struct daemon *daemon)
{
	const struct options *options = daemon->options;
	struct worker *worker = aligned_alloc(_Alignof(struct worker), sizeof(*worker));
	/* READ responses land in our own ring, so a small one limits what we ask for. */
	uint32_t budget =
		options->rx_ring ? min(options->rx_ring / 4, MAX_IN_FLIGHT) : MAX_IN_FLIGHT;
	uint32_t index = daemon->worker_count;
	int epoll_fd = epoll_create1(EPOLL_CLOEXEC), err;

	if (!worker)
		return -ENOMEM;
	memset(worker, 0, sizeof(*worker));
	worker->daemon = daemon;
	worker->sender = (struct sender){ .daemon = daemon,
					  .index = index,
					  .loss_state = options->seed + index };
	worker->wakes_at = NEVER;
	worker->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	lane_init(&worker->lane, &daemon->host, &transmit_ops, budget, epoll_fd);
	lane_pause(&worker->lane);
	daemon->workers[daemon->worker_count++] = worker;

	err = epoll_fd < 0 || worker->timer_fd < 0 ? -errno
						   : mailbox_open(&worker->mailbox, MAILBOX_SIZE);
	err = err ?: worker_watch_socket(worker, worker->mailbox.wake_fd);
	err = err ?: worker_watch_socket(worker, worker->timer_fd);
	return err
		       ?: threads_start(worker, options->cpu_count
							? options->cpus[index % options->cpu_count]
							: -1);
}

void worker_free(struct worker *worker)
{
	mailbox_close(&worker->mailbox);
	close(worker->timer_fd);
	lane_destroy(&worker->lane);
	free(worker);
}

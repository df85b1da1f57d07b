// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A worker thread: run batches while there is work, and sleep when there is none. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "daemon/daemon.h"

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

static enum rest run_batch(struct worker *worker)
{
	struct engine *engine = &worker->lane.engine;
	uint32_t received, sent;
	bool posted, drained;

	worker->blocked = worker->ring_full = false;
	/* Receive first: an ACK that is waiting in the ring must not be taken for a timeout. */
	received = datapath_receive(worker);
	drained = received < RX_BUDGET;
	posted = lane_poll(&worker->lane);
	if (posted)
		pace_note_post(&worker->pace, engine);
	if (drained || timers_next(&engine->timers) + MSEC <= engine->now)
		timers_run(&engine->timers, engine->now);
	sent = engine_run(engine);
	worker->tx_full += worker->ring_full;
	datapath_kick(worker);

	if (worker->daemon->options->busy_poll || !drained ||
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
	if (worker->blocked || worker->unsent_ports)
		deadline = min(deadline, engine->now + BLOCKED_RETRY);
	set_timer(worker, deadline);
	return true;
}

static void *worker_main(void *arg)
{
	struct worker *worker = arg;
	struct daemon *daemon = worker->daemon;
	struct epoll_event events[EVENT_BATCH];
	uint64_t next_look = 0;
	int count = 0;

	for (;;) {
		enum rest rest;
		uint64_t now;

		pthread_rwlock_rdlock(&daemon->world);
		if (daemon->stopping)
			break;
		now = worker->lane.engine.now = clock_now();
		if (!next_look)
			next_look = now + EPOLL_PERIOD;
		while (count > 0)
			if (events[--count].data.u64 != WAKE_ONLY)
				lane_watch(&worker->lane, &daemon->host, events[count].data.u64);
		rest = run_batch(worker);
		if (rest == REST_SLEEP && !try_sleep(worker))
			rest = REST_NONE;
		pthread_rwlock_unlock(&daemon->world);

		pace_nap(rest);
		if (rest == REST_SLEEP || now >= next_look) {
			count = epoll_wait(worker->lane.epoll_fd, events, EVENT_BATCH,
					   rest == REST_SLEEP ? -1 : 0);
			next_look = 0;
		}
	}
	pthread_rwlock_unlock(&daemon->world);
	return NULL;
}

void worker_nudge(struct worker *worker)
{
	struct engine *engine = &worker->lane.engine;

	datapath_kick(worker);
	if (engine_has_work(engine) || worker->unsent_ports || worker->daemon->stopping)
		mailbox_wake(&worker->mailbox);
	else if (timers_next(&engine->timers) < worker->wakes_at)
		set_timer(worker, timers_next(&engine->timers));
}

int worker_watch_socket(struct worker *worker, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.u64 = WAKE_ONLY };

	return epoll_ctl(worker->lane.epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static int start_thread(struct worker *worker, const struct options *options)
{
	pthread_attr_t attr;
	cpu_set_t cpus;
	int err;

	pthread_attr_init(&attr);
	if (options->cpu_count) {
		CPU_ZERO(&cpus);
		CPU_SET(options->cpus[worker->index % options->cpu_count], &cpus);
		pthread_attr_setaffinity_np(&attr, sizeof(cpus), &cpus);
	}
	err = pthread_create(&worker->thread, &attr, worker_main, worker);
	pthread_attr_destroy(&attr);
	return -err;
}

/* Failure ends the process, so nothing is undone. */
int worker_start(struct daemon *daemon)
{
	const struct options *options = daemon->options;
	struct worker *worker = aligned_alloc(_Alignof(struct worker), sizeof(*worker));
	/* READ responses land in our own ring, so a small one limits what we ask for. */
	uint32_t budget =
		options->rx_ring ? min(options->rx_ring / 4, MAX_IN_FLIGHT) : MAX_IN_FLIGHT;
	int epoll_fd = epoll_create1(EPOLL_CLOEXEC), err;

	if (!worker)
		return -ENOMEM;
	memset(worker, 0, sizeof(*worker));
	worker->daemon = daemon;
	worker->index = daemon->worker_count++;
	worker->wakes_at = NEVER;
	worker->loss_state = options->seed + worker->index;
	worker->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	lane_init(&worker->lane, &datapath_ops, max(budget / options->workers, 1U), epoll_fd);
	daemon->workers[worker->index] = worker;
	daemon->host.lanes[daemon->host.lane_count++] = &worker->lane;

	err = epoll_fd < 0 || worker->timer_fd < 0 ? -errno
						   : mailbox_open(&worker->mailbox, MAILBOX_SIZE);
	err = err ?: worker_watch_socket(worker, worker->mailbox.wake_fd);
	err = err ?: worker_watch_socket(worker, worker->timer_fd);
	return err ?: start_thread(worker, options);
}

void worker_join(struct worker *worker)
{
	pthread_join(worker->thread, NULL);
}

void worker_free(struct worker *worker)
{
	mailbox_close(&worker->mailbox);
	close(worker->timer_fd);
	close(worker->lane.epoll_fd);
	free(worker);
}

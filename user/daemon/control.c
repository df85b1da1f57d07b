// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The control thread: starting up, its event loop, and shutting down. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/daemon.h"
#include "daemon/log_queue.h"
#include "daemon/priority.h"
#include "daemon/sandbox.h"
#include "daemon/supervisor.h"
#include "daemon/watchdog.h"
#include "verbs/ucma.h"

#define MAD_MAILBOX_SIZE 1024
#define MAD_BATCH	 64
#define CHECK_PERIOD	 (400 * MSEC) /* so that each wake-up to publish checks too */
#define REFRESH_ATTEMPTS 10

int daemon_watch(struct daemon *daemon, int fd, uint32_t events, struct watch *watch)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	return epoll_ctl(daemon->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

void daemon_unwatch(struct daemon *daemon, int fd)
{
	epoll_ctl(daemon->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

static void enter(struct daemon *daemon)
{
	pthread_rwlock_wrlock(&daemon->world);
	daemon->host.now = clock_now();
	for (uint32_t i = 0; i < daemon->worker_count; i++)
		daemon->workers[i]->lane.engine.now = daemon->host.now;
}

static void leave(struct daemon *daemon)
{
	for (uint32_t i = 0; i < daemon->worker_count; i++)
		worker_nudge(daemon->workers[i]);
	pthread_rwlock_unlock(&daemon->world);
}

static void deliver_mad(void *arg, const struct letter *letter)
{
	struct daemon *daemon = arg;
	struct frame frame;

	if (frame_parse(&frame, letter->frame, letter->len) == FRAME_OK &&
	    frame.packet.opcode == (XROCE_SERVICE_UD | XROCE_SEND_ONLY) &&
	    frame.packet.qkey == XROCE_QKEY_GSI && frame.packet.len == XROCE_MAD_LEN)
		ucma_receive(&daemon->host, &daemon->net.ports[letter->port], &frame.flow,
			     frame.packet.payload);
	else
		log_limited("dropped a packet for QP 1 that is not a MAD");
}

static void mads_ready(struct daemon *daemon, struct watch *watch)
{
	mailbox_receive(&daemon->mads, MAD_BATCH, deliver_mad, daemon);
	if (!mailbox_try_sleep(&daemon->mads))
		mailbox_wake(&daemon->mads);
}

static void netlink_ready(struct daemon *daemon, struct watch *watch)
{
	net_handle_events(&daemon->net);
}

/* It speaks only when spoken to, so this is the end of the channel. */
static void supervisor_ready(struct daemon *daemon, struct watch *watch)
{
	daemon->stopping = true;
}

static void publish(struct timer *timer)
{
	struct daemon *daemon = container_of(timer, struct daemon, publish_timer);

	host_publish(&daemon->host);
	totals_update(daemon);
	timer_arm(&daemon->timers, timer, daemon->host.now + PUBLISH_PERIOD);
}

/* One event at a time: handling one may free the watch that the next would name. */
static void run(struct daemon *daemon)
{
	uint64_t next_check = 0;

	while (!daemon->stopping) {
		uint64_t now = clock_now(), next = max(timers_next(&daemon->timers), now);
		struct epoll_event event;
		int count = epoll_wait(daemon->epoll_fd, &event, 1, DIV_ROUND_UP(next - now, MSEC));

		/* A tick that finds us waiting is the last, so an idle daemon stays asleep. */
		if (count < 0) {
			watchdog_stop();
			continue;
		}
		watchdog_start();
		enter(daemon);
		if (count == 1) {
			struct watch *watch = event.data.ptr;

			watch->ready(daemon, watch);
		}
		timers_run(&daemon->timers, daemon->host.now);
		leave(daemon);
		if (daemon->totals_unwritten)
			hw_counters_write(daemon);
		if (now >= next_check) {
			devices_check(daemon);
			next_check = now + CHECK_PERIOD;
		}
	}
}

static int open_everything(struct daemon *daemon)
{
	static struct watch mads = { mads_ready }, netlink = { netlink_ready },
			    supervisor = { supervisor_ready };
	int err;

	err = log_queue_start();
	if (err)
		return err;
	daemon->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	err = daemon->epoll_fd < 0 ? -errno
				   : net_open(&daemon->net, &device_net_ops, &daemon->timers);
	err = err ?: host_init(&daemon->host, &daemon->net, &daemon->timers);
	err = err ?: ucma_create(&daemon->host);
	err = err ?: mailbox_open(&daemon->mads, MAD_MAILBOX_SIZE);
	err = err ?: daemon_watch(daemon, daemon->mads.wake_fd, EPOLLIN | EPOLLET, &mads);
	err = err ?: daemon_watch(daemon, net_event_fd(&daemon->net), EPOLLIN, &netlink);
	err = err ?: daemon_watch(daemon, daemon->fds.supervisor, EPOLLIN, &supervisor);
	while (!err && daemon->worker_count < daemon->options->workers)
		err = worker_start(daemon);
	err = err ?: watchdog_init();
	return err ?: sessions_listen(daemon);
}

static bool start(struct daemon *daemon)
{
	int err = open_everything(daemon), attempts = 0;

	if (!err) {
		if (!sandbox_restrict_calls())
			return false;
		sysfs_write_classes(daemon->fds.sysfs);
		observer_init(daemon);
		devices_init(daemon);
		do
			err = net_refresh(&daemon->net);
		while (err == -EINTR && ++attempts < REFRESH_ATTEMPTS);
	}
	if (err) {
		log_line("cannot start: %s", strerror(-err));
		return false;
	}
	for (uint32_t i = 0; i < daemon->net.port_count; i++)
		if (daemon->devices[i].last_error || !daemon->net.ports[i].link.present)
			return false;
	daemon->started = true;
	hw_counters_write(daemon);
	timer_init(&daemon->publish_timer, publish);
	timer_arm(&daemon->timers, &daemon->publish_timer, clock_now() + PUBLISH_PERIOD);
	return true;
}

static void announce_ready(const struct options *options, int supervisor)
{
	if (!options->private) {
		log_line("ready");
		supervisor_report_ready(supervisor);
	}
	if (options->ready_fd >= 0 && write(options->ready_fd, "\n", 1) == 1)
		close(options->ready_fd);
}

static void stop(struct daemon *daemon)
{
	/* Peers get their last ACKs and DREQs while the sockets are still there. */
	enter(daemon);
	watchdog_start();
	sessions_close(daemon);
	watchdog_stop();
	leave(daemon);
	for (uint32_t i = 0; i < daemon->worker_count; i++)
		worker_join(daemon->workers[i]);
	ucma_destroy(&daemon->host);
	devices_close(daemon);
	for (uint32_t i = 0; i < daemon->worker_count; i++)
		worker_free(daemon->workers[i]);
	mailbox_close(&daemon->mads);
	host_destroy(&daemon->host);
	net_close(&daemon->net);
}

int daemon_main(const struct options *options, const struct inheritance *fds)
{
	/* Writers first, or busy workers could keep the control thread out for ever. */
	static struct daemon daemon = { .world =
						PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP };

	daemon.options = options;
	daemon.fds = *fds;
	daemon.owner = geteuid();
	priority_raise(options->busy_poll);
	if (!sandbox_drop_privilege(fds->sysfs))
		return EXIT_FAILURE;

	enter(&daemon);
	if (!start(&daemon))
		return EXIT_FAILURE;
	leave(&daemon);
	announce_ready(options, fds->supervisor);
	run(&daemon);
	stop(&daemon);
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The control thread: starting up, its event loop, and shutting down. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/daemon.h"
#include "daemon/log_queue.h"
#include "daemon/poller.h"
#include "daemon/priority.h"
#include "daemon/sandbox.h"
#include "daemon/session.h"
#include "daemon/supervisor.h"
#include "daemon/watchdog.h"
#include "ucma/ucma.h"

#define MAD_MAILBOX_SIZE 1024
#define MAD_BATCH	 64
#define CHECK_PERIOD	 (400 * MSEC) /* so that each wake-up to publish checks too */
#define STOP_WAIT	 (3 * SEC)    /* less than the parent gives us */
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

static void deliver_mad(struct daemon *daemon, const struct letter *letter)
{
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
	struct letter letter;

	for (int i = 0; i < MAD_BATCH && mailbox_peek(&daemon->mads, &letter); i++) {
		mailbox_consume(&daemon->mads);
		deliver_mad(daemon, &letter);
	}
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

/* One event at a time: handling one may free the watch that the next would name. */
static void handle_event(struct daemon *daemon)
{
	uint64_t now = clock_now(), next = max(timers_next(&daemon->timers), now);
	struct epoll_event event;
	int count = epoll_wait(daemon->epoll_fd, &event, 1, DIV_ROUND_UP(next - now, MSEC));

	/* A tick that finds us waiting is the last, so an idle daemon stays asleep. */
	if (count < 0) {
		watchdog_stop();
		return;
	}
	watchdog_start();
	daemon->host.now = clock_now();
	if (count == 1) {
		struct watch *watch = event.data.ptr;

		watch->ready(daemon, watch);
	}
	timers_run(&daemon->timers, daemon->host.now);
}

static void run(struct daemon *daemon)
{
	uint64_t next_check = 0;

	while (!daemon->stopping) {
		handle_event(daemon);
		if (daemon->host.now >= next_check) {
			devices_check(daemon);
			next_check = daemon->host.now + CHECK_PERIOD;
		}
	}
}

static const struct host_ops host_ops = {
	.begin_access = threads_begin_access,
	.end_access = threads_end_access,
	.nudge = worker_nudge,
	.retry_commands = sessions_retry,
	.send_mad = transmit_mad,
	.flush_mads = transmit_flush_mads,
};

/* Leaves the workers paused. */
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
	err = err ?: host_init(&daemon->host, &host_ops, &daemon->net, &daemon->timers);
	err = err ?: ucma_create(&daemon->host);
	err = err ?: mailbox_open(&daemon->mads, MAD_MAILBOX_SIZE);
	err = err ?: daemon_watch(daemon, daemon->mads.wake_fd, EPOLLIN | EPOLLET, &mads);
	err = err ?: daemon_watch(daemon, net_event_fd(&daemon->net), EPOLLIN, &netlink);
	err = err ?: daemon_watch(daemon, daemon->fds.supervisor, EPOLLIN, &supervisor);
	while (!err && daemon->worker_count < daemon->options->workers)
		err = worker_create(daemon);
	err = err ?: watchdog_init();
	err = err ?: sessions_init(daemon);
	return err ?: listener_start(daemon);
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
	publisher_start(daemon);
	host_resume(&daemon->host);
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

/* Peers get their last ACKs and DREQs while the sockets are still there. */
static void dismiss_clients(struct daemon *daemon)
{
	uint64_t deadline = clock_now() + STOP_WAIT;

	daemon_unwatch(daemon, daemon->fds.supervisor);
	listener_stop(daemon);
	sessions_close(daemon);
	while ((!list_empty(&daemon->sessions) || ucma_is_sending(&daemon->host)) &&
	       clock_now() < deadline)
		handle_event(daemon);
	watchdog_stop();
}

static void stop(struct daemon *daemon)
{
	dismiss_clients(daemon);
	devices_close(daemon);
	if (!list_empty(&daemon->sessions)) {
		log_line("stopping while an access to a client's memory is stalled");
		quick_exit(EXIT_SUCCESS);
	}
	for (uint32_t i = 0; i < daemon->worker_count; i++)
		threads_stop(daemon->workers[i]);
	ucma_destroy(&daemon->host);
	for (uint32_t i = 0; i < daemon->worker_count; i++)
		worker_free(daemon->workers[i]);
	mailbox_close(&daemon->mads);
	host_destroy(&daemon->host);
	net_close(&daemon->net);
}

int daemon_main(const struct options *options, const struct inheritance *fds)
{
	static struct daemon daemon;

	daemon.options = options;
	daemon.fds = *fds;
	daemon.owner = geteuid();
	daemon.mad_sender = (struct sender){ .daemon = &daemon, .loss_state = ~options->seed };
	priority_raise(options->busy_poll);
	if (!sandbox_drop_privilege(fds->sysfs))
		return EXIT_FAILURE;

	if (!start(&daemon))
		return EXIT_FAILURE;
	announce_ready(options, fds->supervisor);
	run(&daemon);
	stop(&daemon);
	return EXIT_SUCCESS;
}

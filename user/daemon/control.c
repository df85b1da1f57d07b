// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/control.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/log.h"
#include "base/rpc.h"
#include "core/sysfs.h"
#include "daemon/batching.h"
#include "daemon/device.h"
#include "daemon/fallback.h"
#include "daemon/inject.h"
#include "daemon/listener.h"
#include "daemon/log_queue.h"
#include "daemon/path_probe.h"
#include "daemon/priority.h"
#include "daemon/sandbox.h"
#include "daemon/supervisor.h"
#include "daemon/watchdog.h"
#include "observe/totals.h"
#include "ucma/mad.h"

#define MAD_MAILBOX_SIZE 1024
#define MAD_BATCH	 64
#define CHECK_PERIOD	 (400 * MSEC) /* so that each wake-up to publish checks too */
#define STOP_WAIT	 (3 * SEC)    /* less than the parent gives us */
#define REFRESH_ATTEMPTS 10

struct daemon {
	const struct options *options;
	struct inheritance fds;
	bool stopping;

	struct loop loop;
	struct watch mads_watch, netlink_watch, supervisor_watch;
	struct devices devices;
	struct host host;
	struct observer observer;
	struct datapath datapath;
	struct sender mad_sender;
	struct sessions sessions;
	struct listener listener;
};

static struct daemon *daemon_of(struct host *host)
{
	return container_of(host, struct daemon, host);
}

static void retry_commands(struct host *host)
{
	sessions_retry(&daemon_of(host)->sessions);
}

static bool send_mads(struct host *host, const struct path *path, const struct packet *packets,
		      uint32_t count)
{
	return transmit_mads(&daemon_of(host)->mad_sender, path, packets, count);
}

static bool flush_mads(struct host *host)
{
	return transmit_flush(&daemon_of(host)->mad_sender);
}

static void probe_batches(struct host *host, const struct path *path)
{
	transmit_probe(&daemon_of(host)->mad_sender, path);
}

static void release_held(struct host *host, uint32_t fault_id)
{
	struct daemon *daemon = daemon_of(host);

	delay_line_release(&daemon->mad_sender.impairer.line, fault_id);
	for (uint32_t i = 0; i < host->worker_count; i++)
		delay_line_release(&daemon->datapath.pollers[i]->sender.impairer.line, fault_id);
}

static void read_totals(struct host *host, struct xroce_totals *totals)
{
	const struct datapath *datapath = &daemon_of(host)->datapath;

	totals->log_drops = log_queue_drops();
	totals->xdp_misses = missed_count(host->net);
	for (uint32_t i = 0; i < host->net->port_count; i++) {
		const struct port *port = &host->net->ports[i];

		totals->batches_sent += port->old_batches;
		for (uint32_t queue = 0; queue < port->queue_count; queue++)
			totals->batches_sent += counter_read(&port->queues[queue]->batches_sent);
	}
	totals->mailbox_overflows = counter_read(&datapath->mads.overflows);
	for (uint32_t i = 0; i < host->worker_count; i++)
		totals->mailbox_overflows += counter_read(&datapath->pollers[i]->mailbox.overflows);
}

static const struct host_ops host_ops = {
	.begin_access = threads_begin_access,
	.end_access = threads_end_access,
	.nudge = poller_nudge,
	.retry_commands = retry_commands,
	.send_mads = send_mads,
	.flush_mads = flush_mads,
	.probe_batches = probe_batches,
	.release_held = release_held,
	.read_totals = read_totals,
};

static void deliver_mad(struct host *host, const struct mail *raw)
{
	struct port *port = &host->net->ports[raw->port];
	struct frame frame;
	bool is_gsi = frame_parse(&frame, raw->frame, raw->len) == FRAME_OK &&
		      frame.packet.opcode == (XROCE_SERVICE_UD | XROCE_SEND_ONLY) &&
		      frame.packet.qkey == XROCE_QKEY_GSI && frame.packet.len >= XROCE_MAD_LEN;

	if (is_gsi && path_probe_receive(host, port, &frame))
		return;
	if (!is_gsi || frame.packet.len != XROCE_MAD_LEN)
		log_limited("dropped a packet for QP 1 that is not a MAD");
	else if (!batching_receive(host, port, &frame, raw->flags & LINK_BATCHED))
		ucma_receive(host, port, &frame.flow, frame.packet.payload);
}

static void mads_ready(struct watch *watch)
{
	struct daemon *daemon = container_of(watch, struct daemon, mads_watch);
	struct mailbox *mads = &daemon->datapath.mads;
	struct mail raw;

	for (int i = 0; i < MAD_BATCH && mailbox_take(mads, &raw); i++)
		deliver_mad(&daemon->host, &raw);
	if (!mailbox_try_sleep(mads))
		mailbox_wake(mads);
}

static void netlink_ready(struct watch *watch)
{
	net_handle_events(container_of(watch, struct daemon, netlink_watch)->host.net);
}

/* The parent only ever answers, so this is the end of the channel. */
static void supervisor_ready(struct watch *watch)
{
	container_of(watch, struct daemon, supervisor_watch)->stopping = true;
}

static void handle_event(struct daemon *daemon)
{
	struct watch *watch;

	/* A tick that finds us waiting is the last, so an idle daemon stays asleep. */
	if (!loop_wait(&daemon->loop, &watch)) {
		watchdog_stop();
		return;
	}
	watchdog_start();
	daemon->host.now = clock_now();
	if (watch)
		watch->ready(watch);
	timers_run(&daemon->loop.timers, daemon->host.now);
	if (!watch)
		watchdog_stop();
}

static void run(struct daemon *daemon)
{
	uint64_t next_check = 0;

	while (!daemon->stopping) {
		handle_event(daemon);
		if (daemon->host.now >= next_check) {
			devices_check(&daemon->devices);
			fallback_check(&daemon->devices);
			next_check = daemon->host.now + CHECK_PERIOD;
		}
	}
}

/* Leaves the workers paused. */
static int open_datapath(struct daemon *daemon)
{
	const struct options *options = daemon->options;
	struct datapath *datapath = &daemon->datapath;
	int err;

	*datapath = (struct datapath){ .options = options, .host = &daemon->host };
	sender_init(&daemon->mad_sender, datapath, &daemon->loop.timers, -1);
	err = mailbox_open(&datapath->mads, MAD_MAILBOX_SIZE);
	for (uint32_t i = 0; !err && i < options->workers; i++)
		err = poller_create(datapath) ?: threads_start(datapath->pollers[i]);
	return err;
}

static int watch_descriptors(struct daemon *daemon)
{
	struct loop *loop = &daemon->loop;
	int err;

	daemon->mads_watch.ready = mads_ready;
	daemon->netlink_watch.ready = netlink_ready;
	daemon->supervisor_watch.ready = supervisor_ready;
	err = loop_watch(loop, daemon->datapath.mads.queue.fd, EPOLLIN | EPOLLET,
			 &daemon->mads_watch);
	err = err
		      ?: loop_watch(loop, net_event_fd(daemon->host.net), EPOLLIN,
				    &daemon->netlink_watch);
	err = err ?: loop_watch(loop, daemon->fds.supervisor, EPOLLIN, &daemon->supervisor_watch);
	err = err ?: sessions_init(&daemon->sessions, &daemon->host, loop, daemon->fds.sysfs);
	return err ?: listener_start(&daemon->listener);
}

static int open_everything(struct daemon *daemon)
{
	struct timers *timers = &daemon->loop.timers;
	struct net *net = &daemon->devices.net;
	int err = log_queue_start();

	err = err ?: batching_init();
	err = err ?: path_probe_init();
	err = err ?: loop_open(&daemon->loop);
	err = err ?: net_open(net, &devices_net_ops, timers);
	err = err ?: host_init(&daemon->host, &host_ops, net, timers);
	err = err ?: ucma_create(&daemon->host);
	err = err ?: open_datapath(daemon);
	err = err ?: watch_descriptors(daemon);
	return err ?: watchdog_init();
}

static bool start(struct daemon *daemon)
{
	const struct options *options = daemon->options;
	int err = open_everything(daemon), attempts = 0;

	if (!err) {
		/* Not for root, even if it could not become another user. */
		daemon->host.may_use_pids = daemon->listener.owner;
		daemon->host.uid = geteuid();
		if (!sandbox_restrict_calls(daemon->host.may_use_pids))
			return false;
		daemon->host.default_tos = options->tos;
		daemon->host.filter_config.icrc_xdp_max = options->icrc_xdp_max;
		sysfs_write_classes(daemon->fds.sysfs);
		observer_init(&daemon->observer, &daemon->host, daemon->fds.sysfs,
			      options->link == XROCE_LINK_XDP ? 0 : daemon->listener.owner);
		devices_init(&daemon->devices, &daemon->datapath, &daemon->loop,
			     daemon->fds.supervisor, daemon->fds.sysfs);
		daemon->host.net->missed.fd = daemon->fds.udp_port;
		do
			err = net_refresh(daemon->host.net);
		while (err == -EINTR && ++attempts < REFRESH_ATTEMPTS);
	}
	if (err)
		log_line("cannot start: %s", strerror(-err));
	if (err || !devices_are_usable(&daemon->devices))
		return false;
	inject_start(&daemon->host, &options->fault);
	publisher_start(&daemon->observer);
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

	loop_unwatch(&daemon->loop, daemon->fds.supervisor);
	listener_stop(&daemon->listener);
	sessions_close(&daemon->sessions);
	while ((!list_empty(&daemon->sessions.all) || ucma_is_sending(&daemon->host)) &&
	       clock_now() < deadline)
		handle_event(daemon);
	watchdog_stop();
}

static void stop(struct daemon *daemon)
{
	struct datapath *datapath = &daemon->datapath;
	struct host *host = &daemon->host;

	dismiss_clients(daemon);
	devices_close(&daemon->devices);
	if (!list_empty(&daemon->sessions.all)) {
		log_line("stopping while an access to a client's memory is stalled");
		quick_exit(EXIT_SUCCESS);
	}
	for (uint32_t i = 0; i < host->worker_count; i++)
		threads_stop(datapath->pollers[i]);
	ucma_destroy(host);
	sender_destroy(&daemon->mad_sender);
	for (uint32_t i = 0; i < host->worker_count; i++)
		poller_free(datapath->pollers[i]);
	datapath->mads.queue.ops->close(&datapath->mads.queue);
	host_destroy(host);
	net_close(host->net);
}

int control_main(const struct options *options, const struct inheritance *fds)
{
	static struct daemon daemon;

	daemon.options = options;
	daemon.fds = *fds;
	daemon.listener = (struct listener){ .fd = fds->listener,
					     .options = options,
					     .owner = geteuid(),
					     .is_trusted = !geteuid() || uid_is_service(geteuid()),
					     .sessions = &daemon.sessions };
	priority_set(PRIORITY_PROMPT, clock_now());
	if (!sandbox_drop_privilege(fds->sysfs) || !start(&daemon))
		return EXIT_FAILURE;
	announce_ready(options, fds->supervisor);
	run(&daemon);
	stop(&daemon);
	return EXIT_SUCCESS;
}

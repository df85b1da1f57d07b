// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Keeping each port's XDP program and sockets in step with its interface. */
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/daemon.h"
#include "daemon/poller.h"
#include "daemon/supervisor.h"
#include "link/xdp/xsk.h"
#include "transport/qp.h"
#include "ucma/ucma.h"

#define SINGLE_BUFFER_MTU   2048U
#define RX_RING_DEFAULT	    2048U
#define RX_RING_FLOOR	    512U
#define RX_BUFFERS_PER_PORT 8192U
/* The kernel frees a closed socket's queue a moment later. */
#define BUSY_WAIT_US  10000
#define BUSY_ATTEMPTS 200
#define RETRY_MIN     (20 * MSEC)
#define RETRY_MAX     (30 * SEC)

static struct daemon *daemon_of(struct net *net)
{
	return container_of(net, struct daemon, net);
}

static void pause_workers(struct net *net)
{
	host_pause(&daemon_of(net)->host);
}

static void resume_workers(struct net *net)
{
	host_resume(&daemon_of(net)->host);
}

/* For those fields of a port that workers read. */
#define SET_FOR_WORKERS(port, field, value)  \
	do {                                 \
		pause_workers((port)->net);  \
		(port)->field = (value);     \
		resume_workers((port)->net); \
	} while (0)

static void close_sockets(struct port *port, uint32_t keep)
{
	uint32_t count = port->xsk_count;

	if (count > keep)
		SET_FOR_WORKERS(port, xsk_count, keep);
	while (count > keep)
		xsk_close(port->xsks[--count]);
}

static uint32_t count_queues(const struct port *port)
{
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	struct ifreq request = { .ifr_data = (void *)&channels };

	memcpy(request.ifr_name, port->link.name, sizeof(request.ifr_name));
	if (ioctl(net_event_fd(port->net), SIOCETHTOOL, &request))
		return 1;
	return min(max(channels.rx_count + channels.combined_count, 1U), XROCE_MAX_QUEUES);
}

static uint32_t mtu_for_link(const struct port *port)
{
	uint32_t mtu = XROCE_MAX_MTU;

	while (mtu > 256 && mtu + XROCE_HEADER_ROOM > port->link.mtu)
		mtu /= 2;
	return mtu;
}

static int bind_best_mode(struct xsk *xsk, const struct port *port, uint32_t queue)
{
	static const struct xsk_mode modes[] = {
		{ true, true }, { true, false }, { false, true }, { false, false }
	};
	int err = -EOPNOTSUPP;

	for (size_t i = 0; err && err != -EBUSY && i < ARRAY_SIZE(modes); i++) {
		/* Zero-copy is not worth half the path MTU. */
		bool halves_mtu = !modes[i].multi_buffer && mtu_for_link(port) > SINGLE_BUFFER_MTU;

		if (!modes[i].zero_copy || (port->filter.mode == LOADER_MODE_NATIVE && !halves_mtu))
			err = xsk_bind(xsk, port->ifindex, queue, modes[i]);
	}
	return err;
}

static int open_socket(struct daemon *daemon, struct port *port, uint32_t queue, uint32_t rx_size)
{
	int socket_fd, umem_fd, attempts = 0;
	struct xsk *xsk;
	int err = supervisor_get_socket(daemon->fds.supervisor, rx_size, &socket_fd, &umem_fd);

	err = err ?: xsk_open(&xsk, socket_fd, umem_fd, rx_size);
	if (err)
		return err;
	/* Once there are clients, waiting here would hold up their commands. */
	while ((err = bind_best_mode(xsk, port, queue)) == -EBUSY && !daemon->started &&
	       ++attempts < BUSY_ATTEMPTS)
		usleep(BUSY_WAIT_US);
	err = err ?: worker_watch_socket(daemon->workers[queue % daemon->worker_count], xsk->fd);
	if (err) {
		xsk_close(xsk);
		return err;
	}
	port->xsks[queue] = xsk;
	SET_FOR_WORKERS(port, xsk_count, queue + 1);
	err = filter_set_socket(&port->filter, queue, xsk->fd);
	if (err)
		close_sockets(port, queue);
	return err;
}

static const char *socket_remedy(int err)
{
	switch (err) {
	case -EAFNOSUPPORT:
		return "this kernel lacks CONFIG_XDP_SOCKETS; `xroce run --private` works without it";
	case -EPERM:
		return "it needs CAP_NET_RAW; run xroced as root";
	case -ENOBUFS:
	case -ENOMEM:
		return "give xroced CAP_IPC_LOCK, raise `ulimit -l` or `ulimit -v`, or lower --rx-ring";
	case -EFBIG:
		return "its buffers are a file; raise `ulimit -f`, or lower --rx-ring";
	case -EMFILE:
		return "raise `ulimit -n`";
	case -EBUSY:
		return "another program has an AF_XDP socket on that queue; stop it";
	default:
		return "`xroce doctor` may say why";
	}
}

/* A frame can arrive on any queue, and a socket takes only its own queue's. */
static int update_sockets(struct daemon *daemon, struct device *device)
{
	struct port *port = device->port;
	uint32_t queues = count_queues(port), rx_size = daemon->options->rx_ring;
	int err = 0;

	if (!rx_size)
		rx_size = min(max(RX_BUFFERS_PER_PORT / roundup_pow2(queues), RX_RING_FLOOR),
			      RX_RING_DEFAULT);
	close_sockets(port, queues);
	while (!err && port->xsk_count < queues)
		err = open_socket(daemon, port, port->xsk_count, rx_size);
	if (err && err != device->last_error)
		log_line("%s: cannot open an AF_XDP socket on queue %u (%s): %s", port->link.name,
			 port->xsk_count, strerror(-err), socket_remedy(err));
	return err;
}

static void close_maps(struct daemon *daemon, struct device *device)
{
	struct filter filter = device->port->filter;

	if (!filter.attached)
		return;
	rejects_close(daemon, device);
	SET_FOR_WORKERS(device->port, filter, (struct filter){ 0 });
	totals_leave_filter(daemon, device->port, &filter);
	filter_close(&filter);
}

static void drop_program(struct daemon *daemon, struct device *device)
{
	close_sockets(device->port, 0);
	close_maps(daemon, device);
}

/* A queue stays busy for a moment after its socket closes, so a new program gets the old ones. */
static int hand_over_sockets(struct port *port)
{
	int err = 0;

	if (port->xsk_count && port->xsks[0]->mode.zero_copy &&
	    port->filter.mode != LOADER_MODE_NATIVE)
		close_sockets(port, 0);
	for (uint32_t queue = 0; !err && queue < port->xsk_count; queue++)
		err = filter_set_socket(&port->filter, queue, port->xsks[queue]->fd);
	return err;
}

int device_configure(struct daemon *daemon, struct device *device)
{
	struct xroce_config config = { .icrc_xdp_max = daemon->options->icrc_xdp_max,
				       .report_all = daemon_captures(daemon) };

	return filter_configure(&device->port->filter, &config);
}

static int update_program(struct daemon *daemon, struct device *device)
{
	struct port *port = device->port;
	struct filter filter;
	int err;

	if (port->filter.attached && port->filter.prog_id == port->link.xdp_prog_id)
		return 0;
	if (port->filter.attached)
		log_line("%s: the XDP program was removed or replaced", port->link.name);
	close_maps(daemon, device);
	err = supervisor_get_filter(daemon->fds.supervisor, port->index, &filter);
	if (err) {
		close_sockets(port, 0);
		return err;
	}
	port->link.xdp_prog_id = filter.prog_id;
	filter_clear(&filter);
	SET_FOR_WORKERS(port, filter, filter);
	port_claim_addresses(port);
	host_fill_filter(&daemon->host, port);
	err = device_configure(daemon, device) ?: rejects_open(daemon, device);
	err = err ?: hand_over_sockets(port);
	if (err) {
		log_line("%s: cannot use the XDP program's maps: %s", port->link.name,
			 strerror(-err));
		drop_program(daemon, device);
	}
	return err;
}

static void update_mtu(struct port *port, bool sockets_changed)
{
	const struct xsk_mode *mode = &port->xsks[0]->mode;
	uint32_t fits = mtu_for_link(port),
		 mtu = mode->multi_buffer ? fits : min(fits, SINGLE_BUFFER_MTU);
	char why[96];

	if (mtu == port->active_mtu && !sockets_changed)
		return;
	SET_FOR_WORKERS(port, active_mtu, mtu);
	if (mtu < fits)
		snprintf(why, sizeof(why), "more needs AF_XDP multi-buffer, from Linux 6.6");
	else if (mtu < XROCE_MAX_MTU)
		snprintf(why, sizeof(why), "the link MTU is %u, and %u would need %u",
			 port->link.mtu, 2 * mtu, 2 * mtu + XROCE_HEADER_ROOM);
	else
		snprintf(why, sizeof(why), "the largest there is; the link MTU is %u",
			 port->link.mtu);
	log_line("%s on %s: %u queue%s, %s, active_mtu %u (%s)", port->name, port->link.name,
		 port->xsk_count, port->xsk_count == 1 ? "" : "s",
		 mode->zero_copy ? "zero-copy" : "copy mode", mtu, why);
}

static void set_active(struct daemon *daemon, struct port *port, bool active)
{
	bool changed = port->active != active;

	if (changed)
		SET_FOR_WORKERS(port, active, active);
	sysfs_write_device(daemon->fds.sysfs, port);
	if (!changed)
		return;
	daemon->devices[port->index].link_downs += !active;
	host_port_event(&daemon->host, port, active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
	if (port->ifindex)
		log_line("%s: the port is %s", port->name, active ? "active" : "down");
}

/* An attempt can load a program, so they become rare. Another's program is left until it goes. */
static void plan_retry(struct daemon *daemon, struct device *device)
{
	if (!device->last_error || device->last_error == -EEXIST || device->last_error == -EPROTO) {
		device->retry_delay = 0;
		return;
	}
	device->retry_delay = min(max(2 * device->retry_delay, RETRY_MIN), RETRY_MAX);
	timer_arm(&daemon->timers, &device->retry, clock_now() + device->retry_delay);
}

static void link_changed(struct net *net, struct port *port)
{
	struct daemon *daemon = daemon_of(net);
	struct device *device = &daemon->devices[port->index];
	uint32_t queues = port->xsk_count;

	timer_cancel(&daemon->timers, &device->retry);
	if (!port->link.present) {
		log_line("%s: the interface %s is gone", port->name, port->link.name);
		drop_program(daemon, device);
		set_active(daemon, port, false);
		host_port_deleted(&daemon->host, port);
		ucma_port_changed(&daemon->host, port);
		return;
	}
	device->last_error = update_program(daemon, device) ?: update_sockets(daemon, device);
	if (!device->last_error)
		update_mtu(port, queues != port->xsk_count);
	set_active(daemon, port, !device->last_error && port->link.running);
	plan_retry(daemon, device);
}

static void retry(struct timer *timer)
{
	struct port *port = container_of(timer, struct device, retry)->port;

	port->link.xdp_prog_id = port_query_program(port);
	link_changed(port->net, port);
}

static void gids_changed(struct net *net, struct port *port)
{
	struct daemon *daemon = daemon_of(net);

	sysfs_write_gids(daemon->fds.sysfs, port);
	host_port_event(&daemon->host, port, IBV_EVENT_GID_CHANGE);
	ucma_port_changed(&daemon->host, port);
	if (!port->ifindex)
		set_active(daemon, port, true);
}

static void route_settled(struct net *net, struct route *route)
{
	ucma_route_settled(&daemon_of(net)->host, route);
}

const struct net_ops device_net_ops = {
	.link_changed = link_changed,
	.gids_changed = gids_changed,
	.route_settled = route_settled,
	.pause_workers = pause_workers,
	.resume_workers = resume_workers,
};

void devices_init(struct daemon *daemon)
{
	const struct options *options = daemon->options;
	struct net *net = &daemon->net;

	net->port_count = options->private ? 1 : options->interface_count;
	for (uint32_t i = 0; i < net->port_count; i++) {
		struct port *port = &net->ports[i];

		*port = (struct port){ .net = net, .index = i, .ifindex = options->ifindexes[i] };
		snprintf(port->name, sizeof(port->name), "xroce%u", i);
		daemon->devices[i].port = port;
		timer_init(&daemon->devices[i].retry, retry);
	}
	if (options->private) {
		net->ports[0].link = (struct link_state){
			.name = "lo", .mac = { 2, 0, 0, 0, 0, 1 }, .present = true, .running = true
		};
		net->ports[0].active_mtu = XROCE_MAX_MTU;
	}
}

void devices_check(struct daemon *daemon)
{
	for (uint32_t i = 0; i < daemon->options->interface_count; i++) {
		struct device *device = &daemon->devices[i];
		const struct port *port = device->port;

		if (port->link.present &&
		    (port_query_program(port) != port->link.xdp_prog_id ||
		     (!device->last_error && count_queues(port) != port->xsk_count)))
			timer_arm(&daemon->timers, &device->retry, 0);
	}
}

void devices_close(struct daemon *daemon)
{
	for (uint32_t i = 0; i < daemon->net.port_count; i++)
		drop_program(daemon, &daemon->devices[i]);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/xdp_port.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/port_link.h"
#include "daemon/supervisor.h"
#include "link/xdp/packet_socket.h"
#include "link/xdp/xsk_setup.h"
#include "net/gids.h"
#include "net/netdev.h"
#include "observe/rejects.h"
#include "observe/totals.h"

#define SINGLE_BUFFER_MTU   2048U
#define RX_RING_DEFAULT	    2048U
#define RX_RING_FLOOR	    512U
#define RX_BUFFERS_PER_PORT 8192U
/* The kernel frees a closed socket's queue a moment later. */
#define BUSY_WAIT_US  10000
#define BUSY_ATTEMPTS 200

static struct port_observer *observer_of(const struct xdp_port *xdp)
{
	return &xdp->datapath->host->observer->ports[xdp->port->index];
}

static uint32_t count_queues(const struct xdp_port *xdp)
{
	const struct port *port = xdp->port;
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	struct ifreq request = { .ifr_data = (void *)&channels };
	uint32_t count = xdp->queue_limit ?: port->netdev.rx_queues;

	memcpy(request.ifr_name, port->netdev.name, sizeof(request.ifr_name));
	if (!ioctl(net_event_fd(port->net), SIOCETHTOOL, &request))
		count = channels.rx_count + channels.combined_count;
	return min(max(count, 1U), XROCE_MAX_QUEUES);
}

static int bind_best_mode(struct xsk *xsk, const struct port *port, uint32_t queue)
{
	static const struct xsk_mode modes[] = {
		{ true, true }, { true, false }, { false, true }, { false, false }
	};
	int err = -EOPNOTSUPP;

	for (size_t i = 0; err && err != -EBUSY && i < ARRAY_SIZE(modes); i++) {
		/* Zero-copy is not worth half the path MTU. */
		bool halves_mtu =
			!modes[i].multi_buffer && port_fitting_mtu(port) > SINGLE_BUFFER_MTU;

		if (!modes[i].zero_copy || (port->filter.mode == LOADER_MODE_NATIVE && !halves_mtu))
			err = xsk_bind(xsk, port->ifindex, queue, modes[i]);
	}
	return err;
}

static void add_packet_socket(struct xdp_port *xdp, struct xsk *xsk)
{
	int fd = supervisor_get_packet_socket(xdp->supervisor, xdp->port->index);

	xsk->queue.can_batch = fd >= 0;
	if (fd >= 0)
		packet_socket_open(&xsk->packet_socket, fd, &xsk->queue);
	else
		log_limited(
			"%s: cannot open a packet socket (%s), so every packet is sent by itself",
			xdp->port->netdev.name, strerror(-fd));
}

static int open_socket(struct xdp_port *xdp, uint32_t queue, uint32_t rx_size)
{
	struct datapath *datapath = xdp->datapath;
	struct port *port = xdp->port;
	bool uses_packet_socket =
		datapath->options->batch && port->filter.mode != LOADER_MODE_NATIVE;
	struct xsk_size size = { rx_size, uses_packet_socket ? XSK_TX_SLOTS_FEW : XSK_TX_SLOTS };
	int socket_fd, umem_fd, attempts = 0;
	struct xsk *xsk;
	int err = supervisor_get_socket(xdp->supervisor, size, &socket_fd, &umem_fd);

	err = err ?: xsk_open(&xsk, socket_fd, umem_fd, size);
	if (err)
		return err;
	/* Once there are clients, waiting here would hold up their commands. */
	while ((err = bind_best_mode(xsk, port, queue)) == -EBUSY && !xdp->started &&
	       ++attempts < BUSY_ATTEMPTS)
		usleep(BUSY_WAIT_US);
	err = err
		      ?: poller_watch(datapath->pollers[queue % datapath->host->worker_count],
				      xsk->queue.fd);
	if (err) {
		xsk_ops.close(&xsk->queue);
		return err;
	}
	xsk->port = port->index;
	xsk->busy_poll = datapath->options->busy_poll;
	if (datapath->options->batch && !xsk->mode.zero_copy)
		add_packet_socket(xdp, xsk);
	port_add_queue(port, &xsk->queue);
	err = filter_set_socket(&port->filter, queue, xsk->queue.fd);
	if (err)
		port_close_queues(port, queue);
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

/* A bond has 16 queues, and its members may well use only the first. */
static uint32_t default_rx_size(uint32_t queue, uint32_t queues)
{
	uint32_t share = max(RX_BUFFERS_PER_PORT / roundup_pow2(queues), RX_RING_FLOOR);

	return queue ? min(share, RX_RING_DEFAULT) : RX_RING_DEFAULT;
}

/* A frame can arrive on any queue, and a socket takes only its own queue's. */
static int update_sockets(struct xdp_port *xdp)
{
	struct port *port = xdp->port;
	uint32_t queues = count_queues(xdp);
	int err = 0;

	port_close_queues(port, queues);
	while (!err && port->queue_count < queues)
		err = open_socket(xdp, port->queue_count,
				  xdp->datapath->options->rx_ring
					  ?: default_rx_size(port->queue_count, queues));
	/* A driver that does not report its queues may use fewer than it has allocated. */
	if (err == -EINVAL && port->queue_count) {
		xdp->queue_limit = port->queue_count;
		err = count_queues(xdp) == port->queue_count ? 0 : err;
	}
	if (err && err != xdp->last_error)
		log_line("%s: cannot open an AF_XDP socket on queue %u (%s): %s", port->netdev.name,
			 port->queue_count, strerror(-err), socket_remedy(err));
	return err;
}

static void close_maps(struct xdp_port *xdp)
{
	struct filter filter = xdp->port->filter;

	if (!filter.attached)
		return;
	loop_unwatch(xdp->loop, filter.map_fd[LOADER_MAP_REJECTS]);
	rejects_close(observer_of(xdp));
	PORT_SET(xdp->port, filter, (struct filter){ 0 });
	totals_leave_filter(xdp->datapath->host->observer, xdp->port, &filter);
	filter_close(&filter);
}

void xdp_port_close(struct xdp_port *xdp)
{
	port_close_queues(xdp->port, 0);
	close_maps(xdp);
	xdp->queue_limit = 0;
}

/* A queue stays busy for a moment after its socket closes, so a new program gets the old ones. */
static int hand_over_sockets(struct port *port)
{
	int err = 0;

	if (port->queue_count && port->queues[0]->zero_copy &&
	    port->filter.mode != LOADER_MODE_NATIVE)
		port_close_queues(port, 0);
	for (uint32_t queue = 0; !err && queue < port->queue_count; queue++)
		err = filter_set_socket(&port->filter, queue, port->queues[queue]->fd);
	return err;
}

static void rejects_ready(struct watch *watch)
{
	rejects_drain(observer_of(container_of(watch, struct xdp_port, rejects_watch)));
}

static int watch_rejects(struct xdp_port *xdp)
{
	xdp->rejects_watch.ready = rejects_ready;
	return rejects_open(observer_of(xdp))
		       ?: loop_watch(xdp->loop, xdp->port->filter.map_fd[LOADER_MAP_REJECTS],
				     EPOLLIN, &xdp->rejects_watch);
}

static int update_program(struct xdp_port *xdp)
{
	struct port *port = xdp->port;
	struct filter filter;
	int err;

	if (port->filter.attached && port->filter.prog_id == port->netdev.xdp_prog_id)
		return 0;
	if (port->filter.attached)
		log_line("%s: the XDP program was removed or replaced", port->netdev.name);
	close_maps(xdp);
	err = supervisor_get_filter(xdp->supervisor, port->index, port->ifindex, &filter);
	if (err) {
		port_close_queues(port, 0);
		return err;
	}
	port->netdev.xdp_prog_id = filter.prog_id;
	filter_clear(&filter);
	PORT_SET(port, filter, filter);
	port_claim_addresses(port);
	qp_table_fill_filter(xdp->datapath->host, port);
	err = filter_configure(&port->filter, &xdp->datapath->host->filter_config)
		      ?: watch_rejects(xdp);
	err = err ?: hand_over_sockets(port);
	if (err) {
		log_line("%s: cannot use the XDP program's maps: %s", port->netdev.name,
			 strerror(-err));
		xdp_port_close(xdp);
	}
	return err;
}

static void update_mtu(struct port *port, bool sockets_changed)
{
	const struct xsk_mode *mode = &xsk_of(port->queues[0])->mode;
	uint32_t fits = port_fitting_mtu(port),
		 mtu = mode->multi_buffer ? fits : min(fits, SINGLE_BUFFER_MTU);
	char how[48];

	if (mtu == port->active_mtu && !sockets_changed)
		return;
	snprintf(how, sizeof(how), "%u queue%s, %s", port->queue_count,
		 port->queue_count == 1 ? "" : "s", mode->zero_copy ? "zero-copy" : "copy mode");
	port_set_mtu(port, mtu, "more needs AF_XDP multi-buffer, from Linux 6.6", how);
}

/* A batch takes several of a socket's buffers. */
static void claim_batches(struct port *port)
{
	bool takes = xsk_of(port->queues[0])->mode.multi_buffer;

	if (takes == port->filter.takes_batches)
		return;
	port->filter.takes_batches = takes;
	port_claim_addresses(port);
}

int xdp_port_update(struct xdp_port *xdp)
{
	uint32_t queues = xdp->port->queue_count;

	xdp->last_error = update_program(xdp) ?: update_sockets(xdp);
	if (!xdp->last_error) {
		claim_batches(xdp->port);
		update_mtu(xdp->port, queues != xdp->port->queue_count);
	}
	xdp->started = true;
	return xdp->last_error;
}

bool xdp_port_is_stale(const struct xdp_port *xdp)
{
	const struct port *port = xdp->port;

	return port_query_program(port) != port->netdev.xdp_prog_id ||
	       (!xdp->last_error && count_queues(xdp) != port->queue_count);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/xdp_port.h"

#include <stdio.h>
#include <sys/epoll.h>

#include "base/log.h"
#include "daemon/port_link.h"
#include "daemon/supervisor.h"
#include "daemon/xdp_sockets.h"
#include "net/gids.h"
#include "net/netdev.h"
#include "observe/rejects.h"
#include "observe/totals.h"

#define SINGLE_BUFFER_MTU 2048U

static struct port_observer *observer_of(const struct xdp_port *xdp)
{
	return &xdp->datapath->host->observer->ports[xdp->port->index];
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
	xdp->redirects = xdp->explained = 0;
}

/* A queue stays busy for a moment after its socket closes, so a new program gets the old ones. */
static int hand_over_sockets(struct port *port)
{
	int err = 0;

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
	enum xsk_mode mode = xsk_of(port->queues[0])->mode;
	uint32_t fits = port_fitting_mtu(port),
		 mtu = mode == XSK_COPY_MULTI_BUFFER ? fits : min(fits, SINGLE_BUFFER_MTU);
	char how[48];

	if (mtu == port->active_mtu && !sockets_changed)
		return;
	snprintf(how, sizeof(how), "%u queue%s, %s", port->queue_count,
		 port->queue_count == 1 ? "" : "s",
		 mode == XSK_ZERO_COPY ? "zero-copy" : "copy mode");
	port_set_mtu(port, mtu, "more needs AF_XDP multi-buffer, from Linux 6.6", how);
}

/* A batch takes several of a socket's buffers. */
static void claim_batches(struct port *port)
{
	bool takes = xsk_of(port->queues[0])->mode == XSK_COPY_MULTI_BUFFER;

	if (takes == port->filter.takes_batches)
		return;
	port->filter.takes_batches = takes;
	port_claim_addresses(port);
}

static uint64_t count_redirects(const struct port *port)
{
	uint64_t frames = 0;

	for (uint32_t queue = 0; queue < port->queue_count; queue++)
		frames += filter_read_redirects(&port->filter, queue);
	return frames;
}

static struct xsk_arrivals count_arrivals(const struct port *port)
{
	struct xsk_arrivals sum = { 0 };

	for (uint32_t queue = 0; queue < port->queue_count; queue++) {
		struct xsk_arrivals one = xsk_arrivals(xsk_of(port->queues[queue]));

		sum = (struct xsk_arrivals){ sum.least + one.least, sum.most + one.most };
	}
	return sum;
}

/* The program and the sockets may be of different ages. Any doubt counts as delivered. */
static void restart_count(struct xdp_port *xdp)
{
	uint64_t arrivals = count_arrivals(xdp->port).least;

	xdp->redirects = count_redirects(xdp->port);
	xdp->explained = xdp->redirects - arrivals;
}

uint64_t xdp_port_count_undelivered(struct xdp_port *xdp)
{
	uint64_t redirects = xdp->redirects;
	int64_t lost = 0;

	if (xdp->unsettled)
		lost = max((int64_t)(redirects - count_arrivals(xdp->port).most - xdp->explained),
			   0);
	xdp->explained += lost;
	xdp->redirects = count_redirects(xdp->port);
	xdp->unsettled = xdp->redirects != redirects;
	return lost;
}

int xdp_port_update(struct xdp_port *xdp)
{
	uint32_t queues = xdp->port->queue_count;

	xdp->last_error = update_program(xdp) ?: xdp_sockets_update(xdp);
	if (!xdp->last_error) {
		claim_batches(xdp->port);
		update_mtu(xdp->port, queues != xdp->port->queue_count);
	}
	xdp->started = true;
	restart_count(xdp);
	return xdp->last_error;
}

bool xdp_port_is_stale(const struct xdp_port *xdp)
{
	const struct port *port = xdp->port;

	return port_query_program(port) != port->netdev.xdp_prog_id ||
	       (!xdp->last_error && xdp_sockets_needed(xdp) != port->queue_count);
}

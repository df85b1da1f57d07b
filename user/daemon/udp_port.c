// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/udp_port.h"

#include <errno.h>

#include "base/log.h"
#include "daemon/port_link.h"
#include "link/udp.h"
#include "net/netdev.h"

/* What a packet takes of a receive buffer beyond its payload, at most, when it is in a batch. */
#define PACKET_OVERHEAD 1024
#define BUDGET_MIN	16U
/* As an AF_XDP socket's ring has by default. */
#define RECEIVE_BUFFERS 2048U

static bool has_queue(const struct port *port, int ifindex)
{
	for (uint32_t i = 0; i < port->queue_count; i++)
		if (port->queues[i]->ifindex == ifindex)
			return true;
	return false;
}

static int open_queue(struct port *port, struct datapath *datapath, int ifindex, uint16_t vlan_id)
{
	uint32_t buffers = datapath->options->rx_ring ?: RECEIVE_BUFFERS;
	struct poller *poller = datapath->pollers[port->queue_count % datapath->host->worker_count];
	struct link_queue *queue;
	int err;

	if (has_queue(port, ifindex))
		return 0;
	if (port->queue_count == XROCE_MAX_QUEUES)
		return -ENOSPC;
	err = udp_open(&queue, ifindex, vlan_id, port->index, buffers * XROCE_MAX_MTU);
	if (err)
		return err;
	queue->can_batch = datapath->options->batch;
	err = poller_watch(poller, queue->fd);
	if (err) {
		queue->ops->close(queue);
		return err;
	}
	port_add_queue(port, queue);
	/* A datagram may have woken it before it had the queue. */
	mailbox_wake(&poller->mailbox);
	return 0;
}

static int update_queues(struct port *port, struct datapath *datapath)
{
	int err;

	/* A queue's place decides its worker, so those after one that has gone are opened again. */
	for (uint32_t i = 1; i < port->queue_count; i++)
		if (!netdev_find(port->net, port->queues[i]->ifindex))
			port_close_queues(port, i);
	err = open_queue(port, datapath, port->ifindex, 0);
	for (int i = 0; !err && i < PORT_GIDS; i++)
		if (port->gids[i].valid)
			err = open_queue(port, datapath, port->gids[i].ifindex,
					 port->gids[i].vlan_id);
	return err;
}

/* Peers are taken to have the receive buffer that this host allows. */
static void fit_budget(const struct port *port, struct host *host)
{
	uint32_t buffer = udp_receive_buffer(port->queues[0]);
	uint32_t packets = max(buffer / (port->active_mtu + PACKET_OVERHEAD) * 3 / 4, BUDGET_MIN);

	if (packets >= host->workers[0]->engine.max_in_flight)
		return;
	log_line(
		"%s: a receive buffer of %u KiB allows %u packets in flight; for more, raise net.core.rmem_max to 4194304",
		port->name, buffer >> 10, packets);
	host_pause(host);
	for (uint32_t i = 0; i < host->worker_count; i++)
		host->workers[i]->engine.max_in_flight = packets;
	host_resume(host);
}

int udp_port_update(struct port *port, struct datapath *datapath, int last_error)
{
	bool is_new = !port->queue_count;
	int err = update_queues(port, datapath);

	if (err && err != last_error)
		log_line(
			"%s: cannot open UDP port %d (%s)%s", port->netdev.name, XROCE_UDP_PORT,
			strerror(-err),
			err == -EADDRINUSE
				? "; if Soft-RoCE has it, remove that with `rdma link delete`, and otherwise `ss -ulpn` shows who does"
			: err == -EPERM
				? "; before Linux 5.7, binding to an interface needs CAP_NET_RAW"
				: "");
	if (!err && (is_new || port->active_mtu != port_fitting_mtu(port))) {
		port_set_mtu(port, port_fitting_mtu(port), "", "UDP link");
		fit_budget(port, datapath->host);
	}
	return err;
}

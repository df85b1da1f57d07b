// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/port_link.h"

#include <stdio.h>

#include "base/log.h"

uint32_t port_fitting_mtu(const struct port *port)
{
	return path_mtu_within(port->netdev.mtu, XROCE_HEADER_ROOM);
}

void port_set_mtu(struct port *port, uint32_t mtu, const char *limit, const char *how)
{
	char why[96];

	PORT_SET(port, active_mtu, mtu);
	if (mtu < port_fitting_mtu(port))
		snprintf(why, sizeof(why), "%s", limit);
	else if (mtu < XROCE_MAX_MTU)
		snprintf(why, sizeof(why), "the link MTU is %u, and %u would need %u",
			 port->netdev.mtu, 2 * mtu, 2 * mtu + XROCE_LINUX_HEADER_ROOM);
	else
		snprintf(why, sizeof(why), "the largest there is; the link MTU is %u",
			 port->netdev.mtu);
	log_line("%s on %s: %s, active_mtu %u (%s)", port->name, port->netdev.name, how, mtu, why);
}

void port_add_queue(struct port *port, struct link_queue *queue)
{
	port->queues[port->queue_count] = queue;
	PORT_SET(port, queue_count, port->queue_count + 1);
}

void port_close_queues(struct port *port, uint32_t keep)
{
	uint32_t count = port->queue_count;

	if (count > keep)
		PORT_SET(port, queue_count, keep);
	for (uint32_t i = keep; i < count; i++) {
		port->old_batches += port->queues[i]->batches_sent;
		port->queues[i]->ops->close(port->queues[i]);
	}
}

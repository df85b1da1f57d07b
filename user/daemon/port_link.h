/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a port's two links share: its queues, and the path MTU that its interface allows. */
#ifndef XROCE_DAEMON_PORT_LINK_H
#define XROCE_DAEMON_PORT_LINK_H

#include "net/net.h"

uint32_t port_fitting_mtu(const struct port *port);

/* limit says why it is less than fits, if it is. how describes the link, for the log. */
void port_set_mtu(struct port *port, uint32_t mtu, const char *limit, const char *how);

/* Append a queue, which the port then owns. */
void port_add_queue(struct port *port, struct link_queue *queue);
/* Close all but the first keep queues. */
void port_close_queues(struct port *port, uint32_t keep);

#endif

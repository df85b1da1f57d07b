/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's side of librdmacm. Everything runs on the control thread, and pauses no worker. */
#ifndef XROCE_UCMA_UCMA_H
#define XROCE_UCMA_UCMA_H

#include "core/client.h"

/* Sets host->ucma. Returns 0 or -ENOMEM. */
int ucma_create(struct host *host);
/* After the last client has gone. */
void ucma_destroy(struct host *host);

/* XROCE_OPEN_CM and XROCE_UCMA. */
int ucma_open(struct client *client, struct command *cmd);
int ucma_command(struct client *client, uint32_t file, struct command *cmd);

/* A MAD for QP 1 arrived on a port, with the right length and Q_Key. */
void ucma_receive(struct host *host, struct port *port, const struct flow *flow,
		  const uint8_t mad[XROCE_MAD_LEN]);

/* Whether messages are waiting for their turn to be sent. */
bool ucma_is_sending(const struct host *host);
/* Whether a connection has offered this QP number to a peer. */
bool ucma_qpn_is_offered(struct host *host, uint32_t qpn);

void ucma_route_settled(struct host *host, struct route *route);
/* A port's GIDs changed, or its interface was deleted. */
void ucma_port_changed(struct host *host, struct port *port);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's side of librdmacm. Everything runs on the control thread, and pauses no worker. */
#ifndef XROCE_UCMA_UCMA_H
#define XROCE_UCMA_UCMA_H

#include "core/client.h"

/* Sets host->ucma. Returns 0 or -ENOMEM. */
int ucma_create(struct host *host);
/* After the last client has gone. */
void ucma_destroy(struct host *host);

/* XROCE_UCMA. */
int ucma_command(struct client *client, uint32_t file, struct command *cmd);

/* Whether messages are waiting for their turn to be sent. */
bool ucma_is_sending(const struct host *host);

void ucma_route_settled(struct host *host, struct route *route);
/* A port's GIDs changed, or its interface was deleted. */
void ucma_port_changed(struct host *host, struct port *port);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The requests of xroce/control.h, and who serves each. */
#ifndef XROCE_DAEMON_REQUEST_H
#define XROCE_DAEMON_REQUEST_H

#include "core/client.h"

/* For a client that has said HELLO. Returns what a command's handler does. */
int request_serve(struct client *client, const struct xroce_request *request, struct command *cmd);

#endif

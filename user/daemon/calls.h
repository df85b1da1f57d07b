/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Failing calls of verbs on purpose. */
#ifndef XROCE_DAEMON_CALLS_H
#define XROCE_DAEMON_CALLS_H

#include "core/client.h"

/* Count a call, once. Returns 0, or the -errno that an injected fault gives it. */
int calls_begin(struct client *client, const char *verb, struct command *cmd);
/* The library will make the same call again, so it has not counted. */
void calls_take_back(struct host *host, const char *verb);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The daemon's side of `xroce fault`: beginning, ending and listing faults. */
#ifndef XROCE_DAEMON_INJECT_H
#define XROCE_DAEMON_INJECT_H

#include "core/client.h"

/* Also begins the network fault of the command line, if that asks for any. */
void inject_start(struct host *host, const struct xroce_fault *first);

/* XROCE_INJECT_FAULT, XROCE_CLEAR_FAULT and XROCE_LIST_FAULTS. */
int inject_fault(struct client *client, struct command *cmd);
int inject_clear(struct client *client, uint32_t id);
int inject_list(const struct host *host, struct command *cmd);

#endif

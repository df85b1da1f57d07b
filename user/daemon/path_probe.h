/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Proving the path to a peer, for `xroce doctor --peer`. The probes are Get MADs, padded to each
 * path MTU. An xroce peer answers with as many bytes, so an answer proves both directions.
 */
#ifndef XROCE_DAEMON_PATH_PROBE_H
#define XROCE_DAEMON_PATH_PROBE_H

#include "core/client.h"

/* These return 0 or -errno. */
int path_probe_init(void);
int path_probe_send(struct host *host, uint32_t device, struct command *cmd);

/* For a probe that is sent on behalf of no QP. */
struct path path_probe_path(struct route *route);

/* A packet for QP 1, at least as long as a MAD. Returns whether it needs nothing more. */
bool path_probe_receive(struct host *host, struct port *port, const struct frame *frame);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A port's AF_XDP sockets: how many, how large, and in which mode. */
#ifndef XROCE_DAEMON_XDP_SOCKETS_H
#define XROCE_DAEMON_XDP_SOCKETS_H

#include "daemon/xdp_port.h"

uint32_t xdp_sockets_needed(const struct xdp_port *xdp);
/* Open and close them to match the interface and its program. Returns 0 or -errno. */
int xdp_sockets_update(struct xdp_port *xdp);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Making AF_XDP sockets. libxdp does all of this in one process; here a privileged one registers
 * the UMEM, and an unprivileged one maps the rings and binds.
 */
#ifndef XROCE_LINK_XDP_XSK_SETUP_H
#define XROCE_LINK_XDP_XSK_SETUP_H

#include "link/xdp/xsk.h"

/* The half that needs privilege: a socket, and the memfd registered as its UMEM. 0 or -errno. */
int xsk_create(struct xsk_size size, int *socket_fd, int *umem_fd);

/* The other half. Both descriptors are consumed, also on failure. */
int xsk_open(struct xsk **out, int socket_fd, int umem_fd, struct xsk_size size);
/* May be tried again, with another mode. */
int xsk_bind(struct xsk *xsk, int ifindex, uint32_t queue, enum xsk_mode mode);

#endif

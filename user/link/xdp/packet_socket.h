/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Where AF_XDP would copy each frame anyway, a packet socket transmits instead. It keeps our own
 * headers, and can hand the kernel a whole batch.
 */
#ifndef XROCE_LINK_XDP_PACKET_SOCKET_H
#define XROCE_LINK_XDP_PACKET_SOCKET_H

#include "link/gso.h"

/* The half that needs privilege. Returns a socket that can receive nothing, or -errno. */
int packet_socket_create(int ifindex);

/* Takes over fd. */
void packet_socket_open(struct gso_socket *socket, int fd, struct link_queue *queue);

#endif

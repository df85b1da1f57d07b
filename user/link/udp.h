/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The link over an ordinary UDP socket, with GSO and GRO. It needs no privilege. The socket hides
 * the headers, so this rebuilds them in front of each datagram, with a guess for the IPv4 id.
 */
#ifndef XROCE_LINK_UDP_H
#define XROCE_LINK_UDP_H

#include "link/link.h"

/* A queue for one interface, with a receive buffer of up to that size. Returns 0 or -errno. */
int udp_open(struct link_queue **out, int ifindex, uint8_t port, int buffer_size);

/*
 * Make a socket take only what XDP would see. The kernel also delivers this host's own datagrams,
 * with which any user could pose as its connection manager or its QPs. Sets errno if it fails.
 */
bool udp_refuse_own_host(int fd);

/* The size of its receive buffer, in which the kernel also counts its own overhead. */
uint32_t udp_receive_buffer(const struct link_queue *queue);

#endif

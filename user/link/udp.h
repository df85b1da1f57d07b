/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The link over an ordinary UDP socket, with GSO and GRO. It needs no privilege. The socket hides
 * the headers, so this rebuilds them in front of each datagram, with a guess for the IPv4 id.
 */
#ifndef XROCE_LINK_UDP_H
#define XROCE_LINK_UDP_H

#include "link/link.h"

/* A queue for one interface, with a receive buffer of up to that size. Returns 0 or -errno. */
int udp_open(struct link_queue **out, int ifindex, uint16_t vlan_id, uint8_t port, int buffer_size);

/* The size of its receive buffer, in which the kernel also counts its own overhead. */
uint32_t udp_receive_buffer(const struct link_queue *queue);

struct udp_datagram {
	struct flow flow;
	int ifindex; /* the one that it arrived on */
	const uint8_t *frame;
	uint32_t len;
};

/*
 * The bare socket, or -errno. With ifindex 0 it has the port on every interface, and the kernel
 * takes batches apart for it.
 */
int udp_bind(int ifindex, int buffer_size);
/* Read one datagram, cut short if no frame is so long. Returns false if there is none. */
bool udp_read(int fd, uint8_t buffer[XROCE_MAX_FRAME], struct udp_datagram *datagram);
/* Datagrams that found no room, or came from this host. */
uint32_t udp_drops(int fd);

#endif

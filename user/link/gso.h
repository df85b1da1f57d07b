/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Transmitting through a socket, with UDP segmentation offload: the kernel or the NIC cuts one
 * message into standard frames. Long payload goes to the kernel from where it lies.
 */
#ifndef XROCE_LINK_GSO_H
#define XROCE_LINK_GSO_H

#include <pthread.h>
#include <sys/socket.h>

#include "base/list.h"
#include "link/link.h"

/* A message whose packets are in place, for its socket to address. */
struct gso_message {
	const struct link_burst *burst;
	uint32_t flow_label;   /* the flow's, or 0 */
	struct msghdr *header; /* its first iovec is empty, for anything that goes before them */
	uint32_t packets, len;
	uint32_t gso_size; /* 0 for one packet */
	_Alignas(struct cmsghdr) uint8_t scratch[192];
};

struct gso_socket {
	int fd;
	uint16_t src_port; /* if not 0, every packet has this one */
	void (*address)(const struct gso_socket *socket, struct gso_message *message);
	struct link_queue *queue;
	uint32_t segments_max;

	/* Copies of the messages that found the socket's buffer full. */
	pthread_mutex_t lock;
	struct list unsent;
	uint32_t unsent_count;
	uint32_t late_drops; /* packets among those, not yet reported */

	/* Linux refuses unleased labels once the namespace has had an exclusive one. */
	bool omits_flow_labels;
};

/* Fill in the first four fields before this. Closing it closes fd. */
void gso_open(struct gso_socket *socket);
void gso_close(struct gso_socket *socket);

/* As in struct link_ops. */
uint32_t gso_room(struct gso_socket *socket);
uint32_t gso_transmit(struct gso_socket *socket, const struct link_burst *bursts, uint32_t count);
bool gso_flush(struct gso_socket *socket);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An AF_XDP socket on one queue, with its own UMEM: rx_size chunks to receive into, and then the
 * transmit slots. A slot is two neighbouring chunks, so even the longest frame is built in one
 * piece. One thread receives; any may transmit.
 */
#ifndef XROCE_NET_XSK_H
#define XROCE_NET_XSK_H

#include <pthread.h>
#include <xdp/xsk.h>
#include <xroce/wire.h>

#include "base/util.h"

#define XSK_CHUNK     4096U
#define XSK_TX_SLOTS  256U
#define XSK_SLOT_SIZE (2 * XSK_CHUNK)

struct xsk_mode {
	bool zero_copy, multi_buffer;
};

struct xsk {
	int fd;
	struct xsk_mode mode;
	uint8_t *umem;
	uint32_t rx_size;
	struct xsk_mapping {
		void *base;
		size_t size;
	} mappings[4];

	struct xsk_ring_cons rx;
	struct xsk_ring_prod fill;
	uint32_t joined_len; /* of a frame whose last buffer is still to come */
	uint8_t joined[XROCE_MAX_FRAME];

	pthread_mutex_t tx_lock;
	struct xsk_ring_prod tx;
	struct xsk_ring_cons completion;
	uint32_t free_count;
	uint16_t free_slots[XSK_TX_SLOTS]; /* a stack, so the warmest is used first */
	uint8_t descs_out[XSK_TX_SLOTS];
};

static inline size_t xsk_umem_size(uint32_t rx_size)
{
	return (size_t)rx_size * XSK_CHUNK + XSK_TX_SLOTS * XSK_SLOT_SIZE;
}

/* The half that needs privilege: a socket, and the memfd registered as its UMEM. 0 or -errno. */
int xsk_create(uint32_t rx_size, int *socket_fd, int *umem_fd);

/* The other half. Both descriptors are consumed, also on failure. */
int xsk_open(struct xsk **out, int socket_fd, int umem_fd, uint32_t rx_size);
/* May be tried again, with another mode. */
int xsk_bind(struct xsk *xsk, int ifindex, uint32_t queue, struct xsk_mode mode);
void xsk_close(struct xsk *xsk);

/* Pass up to budget waiting buffers to deliver, as whole frames. Returns how many there were. */
uint32_t xsk_receive(struct xsk *xsk, uint32_t budget,
		     void (*deliver)(void *arg, const uint8_t *frame, uint32_t len), void *arg);
/* With preferred busy polling, the driver runs only when asked. */
void xsk_poll_driver(struct xsk *xsk);

uint32_t xsk_tx_room(struct xsk *xsk);
/* XROCE_MAX_FRAME bytes to build a frame in, or NULL. xsk_tx_commit() must follow at once. */
uint8_t *xsk_tx_reserve(struct xsk *xsk);
void xsk_tx_commit(struct xsk *xsk, uint32_t len);
/* Have the kernel send what was committed. Returns false if it left some for later. */
bool xsk_tx_kick(struct xsk *xsk);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An AF_XDP socket on one queue, with its own UMEM: rx_size chunks to receive into, and then the
 * transmit slots. A slot is two neighbouring chunks, so even the longest frame is built in one
 * piece. One thread receives; any may transmit.
 */
#ifndef XROCE_LINK_XDP_XSK_H
#define XROCE_LINK_XDP_XSK_H

#include <pthread.h>
#include <xdp/xsk.h>
#include <xroce/wire.h>

#include "base/util.h"

#define XSK_CHUNK	4096U
#define XSK_TX_SLOTS	256U
#define XSK_SLOT_CHUNKS 2U
#define XSK_SLOT_SIZE	(XSK_SLOT_CHUNKS * XSK_CHUNK)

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
	uint32_t peeked;   /* buffers of the frame that xsk_peek() gave */
	uint64_t received; /* buffers, ever */
	/* For each buffer: how many had been received, or were waiting, when it was handed back. */
	uint64_t *refilled_at;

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

/* Copy out the oldest frame and return its length, or 0. It stays until xsk_consume(). */
uint32_t xsk_peek(struct xsk *xsk, uint8_t frame[XROCE_MAX_FRAME]);
void xsk_consume(struct xsk *xsk);
/* After some frames have been consumed. */
void xsk_finish_receiving(struct xsk *xsk);
/* With preferred busy polling, the driver runs only when asked. */
void xsk_poll_driver(struct xsk *xsk);

uint32_t xsk_tx_room(struct xsk *xsk);
/* XROCE_MAX_FRAME bytes to build a frame in, or NULL. xsk_tx_commit() must follow at once. */
uint8_t *xsk_tx_reserve(struct xsk *xsk);
void xsk_tx_commit(struct xsk *xsk, uint32_t len);
/* Have the kernel send what was committed. Returns false if it left some for later. */
bool xsk_tx_kick(struct xsk *xsk);

#endif

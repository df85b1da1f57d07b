/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An AF_XDP socket on one queue, with its own UMEM: the chunks to receive into, and then the
 * transmit slots. A slot is two neighbouring chunks, so even the longest frame is built in one
 * piece.
 */
#ifndef XROCE_LINK_XDP_XSK_H
#define XROCE_LINK_XDP_XSK_H

#include <pthread.h>
#include <xdp/xsk.h>

#include "link/gso.h"

#define XSK_CHUNK    4096U
#define XSK_TX_SLOTS 256U
/* For a socket that will transmit only if no packet socket can be had. */
#define XSK_TX_SLOTS_FEW 64U
#define XSK_SLOT_CHUNKS	 2U
#define XSK_SLOT_SIZE	 (XSK_SLOT_CHUNKS * XSK_CHUNK)

struct xsk_mode {
	bool zero_copy, multi_buffer;
};

struct xsk_size {
	uint32_t rx_chunks, tx_slots;
};

struct xsk {
	struct link_queue queue;
	uint8_t port;
	bool busy_poll; /* the driver runs only when asked */
	struct xsk_mode mode;
	uint8_t *umem;
	struct xsk_size size;
	struct xsk_mapping {
		void *base;
		size_t size;
	} mappings[4];

	struct xsk_ring_cons rx;
	struct xsk_ring_prod fill;
	bool refilled;	   /* since the driver was last polled */
	uint64_t received; /* buffers, ever */
	/* For each buffer: how many had been received, or were waiting, when it was handed back. */
	uint64_t *refilled_at;

	struct gso_socket packet_socket; /* transmits instead if queue.can_batch */
	pthread_mutex_t tx_lock;
	struct xsk_ring_prod tx;
	struct xsk_ring_cons completion;
	uint32_t free_count;
	uint16_t free_slots[XSK_TX_SLOTS]; /* a stack, so the warmest is used first */
	uint8_t descs_out[XSK_TX_SLOTS];
};

static inline size_t xsk_umem_size(struct xsk_size size)
{
	return (size_t)size.rx_chunks * XSK_CHUNK + size.tx_slots * XSK_SLOT_SIZE;
}

static inline struct xsk *xsk_of(struct link_queue *queue)
{
	return container_of(queue, struct xsk, queue);
}

/* For a socket whose rings are mapped and filled. */
extern const struct link_ops xsk_ops;

#endif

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

enum xsk_mode {
	XSK_COPY,
	XSK_COPY_MULTI_BUFFER,
	/* Never multi-buffer: when the RX ring is full, older kernels leave half a frame in it. */
	XSK_ZERO_COPY,
};

struct xsk_size {
	uint32_t rx_entries, tx_slots;
	/*
	 * In zero-copy mode all of a queue's traffic needs our buffers. With this many more than
	 * the RX ring holds, the driver's ring stays full even if the daemon stops.
	 */
	uint32_t driver_chunks;
};

struct xsk {
	struct link_queue queue;
	uint8_t port;
	bool busy_poll; /* the driver runs only when asked */
	enum xsk_mode mode;
	uint8_t *umem;
	struct xsk_size size;
	struct xsk_mapping {
		void *base;
		size_t size;
	} mappings[4];

	struct xsk_ring_cons rx;
	struct xsk_ring_prod fill;
	uint64_t received; /* buffers, ever */
	uint64_t frames;   /* and frames */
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

static inline uint32_t xsk_rx_chunks(struct xsk_size size)
{
	return size.rx_entries + size.driver_chunks;
}

static inline size_t xsk_umem_size(struct xsk_size size)
{
	return (size_t)xsk_rx_chunks(size) * XSK_CHUNK + size.tx_slots * XSK_SLOT_SIZE;
}

static inline struct xsk *xsk_of(struct link_queue *queue)
{
	return container_of(queue, struct xsk, queue);
}

/* Frames that the kernel has put in the RX ring, or counted as overruns. Any thread may ask. */
struct xsk_arrivals {
	uint64_t least, most;
};

struct xsk_arrivals xsk_arrivals(struct xsk *xsk);

/* For a socket whose rings are mapped and filled. */
extern const struct link_ops xsk_ops;

#endif

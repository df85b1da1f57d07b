// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Frames in and out of an AF_XDP socket. */
#include "link/xdp/xsk.h"

#include <assert.h>
#include <string.h>
#include <sys/socket.h>

#ifndef XDP_PKT_CONTD
#define XDP_PKT_CONTD (1 << 0)
#endif

/* Whether the RX ring has count entries. libxdp looks again only when it knows of none. */
static bool rx_has(struct xsk_ring_cons *rx, uint32_t count)
{
	if (rx->cached_prod - rx->cached_cons < count)
		rx->cached_prod = __atomic_load_n(rx->producer, __ATOMIC_ACQUIRE);
	return rx->cached_prod - rx->cached_cons >= count;
}

/* A buffer has one owner: a frame that was in the ring while we held its buffer is a second one. */
static void check_buffer(const struct xsk *xsk, const struct xdp_desc *desc, uint64_t nth)
{
	assert(desc->addr / XSK_CHUNK < xsk->rx_size);
	assert(desc->addr % XSK_CHUNK + desc->len <= XSK_CHUNK);
	assert(nth >= xsk->refilled_at[desc->addr / XSK_CHUNK]);
}

uint32_t xsk_peek(struct xsk *xsk, uint8_t frame[XROCE_MAX_FRAME])
{
	const struct xdp_desc *desc;
	uint32_t count = 0, len = 0, piece;

	do {
		if (!rx_has(&xsk->rx, count + 1))
			return 0;
		desc = xsk_ring_cons__rx_desc(&xsk->rx, xsk->rx.cached_cons + count);
		check_buffer(xsk, desc, xsk->received + count++);
		/* XDP lets nothing longer through. */
		piece = min(desc->len, XROCE_MAX_FRAME - len);
		memcpy(frame + len, xsk->umem + desc->addr, piece);
		len += piece;
	} while (desc->options & XDP_PKT_CONTD);
	/* The kernel wakes us again after it has released the fill ring's entries. */
	if (xsk_prod_nb_free(&xsk->fill, count) < count)
		return 0;
	xsk->peeked = count;
	return max(len, 1U); /* an empty frame must be consumed too */
}

void xsk_consume(struct xsk *xsk)
{
	uint64_t waiting = xsk->rx.cached_prod - xsk->rx.cached_cons;
	uint32_t count = xsk->peeked, rx = 0, fill = 0;
	uint32_t taken = xsk_ring_cons__peek(&xsk->rx, count, &rx);
	uint32_t reserved = xsk_ring_prod__reserve(&xsk->fill, count, &fill);

	assert(count && taken == count && reserved == count);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t buffer = xsk_ring_cons__rx_desc(&xsk->rx, rx + i)->addr / XSK_CHUNK;

		xsk->refilled_at[buffer] = xsk->received + waiting;
		*xsk_ring_prod__fill_addr(&xsk->fill, fill + i) = buffer * XSK_CHUNK;
	}
	xsk->received += count;
	xsk->peeked = 0;
	/* In this order the RX ring never fills. If it did, zero-copy could leave half a frame. */
	xsk_ring_cons__release(&xsk->rx, count);
	xsk_ring_prod__submit(&xsk->fill, count);
}

void xsk_finish_receiving(struct xsk *xsk)
{
	if (xsk->mode.zero_copy && xsk_ring_prod__needs_wakeup(&xsk->fill))
		xsk_poll_driver(xsk);
}

void xsk_poll_driver(struct xsk *xsk)
{
	recvfrom(xsk->fd, NULL, 0, MSG_DONTWAIT, NULL, NULL);
}

static uint64_t slot_addr(const struct xsk *xsk, uint32_t slot)
{
	return (uint64_t)xsk->rx_size * XSK_CHUNK + slot * XSK_SLOT_SIZE;
}

static void reclaim(struct xsk *xsk)
{
	uint32_t index = 0,
		 count = xsk_ring_cons__peek(&xsk->completion, xsk->completion.size, &index);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t slot = (*xsk_ring_cons__comp_addr(&xsk->completion, index + i) -
				 slot_addr(xsk, 0)) /
				XSK_SLOT_SIZE;

		assert(slot < XSK_TX_SLOTS && xsk->descs_out[slot]);
		if (!--xsk->descs_out[slot])
			xsk->free_slots[xsk->free_count++] = slot;
	}
	if (count)
		xsk_ring_cons__release(&xsk->completion, count);
}

/* In copy mode the kernel can complete a frame before it releases the frame's TX entries. */
static uint32_t room_locked(struct xsk *xsk)
{
	uint32_t entries = xsk_prod_nb_free(&xsk->tx, xsk->free_count * XSK_SLOT_CHUNKS);

	return min(xsk->free_count, entries / XSK_SLOT_CHUNKS);
}

uint32_t xsk_tx_room(struct xsk *xsk)
{
	uint32_t room;

	pthread_mutex_lock(&xsk->tx_lock);
	reclaim(xsk);
	room = room_locked(xsk);
	pthread_mutex_unlock(&xsk->tx_lock);
	return room;
}

uint8_t *xsk_tx_reserve(struct xsk *xsk)
{
	pthread_mutex_lock(&xsk->tx_lock);
	if (!xsk->free_count)
		reclaim(xsk);
	if (room_locked(xsk))
		return xsk->umem + slot_addr(xsk, xsk->free_slots[xsk->free_count - 1]);
	pthread_mutex_unlock(&xsk->tx_lock);
	return NULL;
}

void xsk_tx_commit(struct xsk *xsk, uint32_t len)
{
	uint32_t slot = xsk->free_slots[--xsk->free_count], count = DIV_ROUND_UP(len, XSK_CHUNK),
		 index = 0;
	uint32_t reserved = xsk_ring_prod__reserve(&xsk->tx, count, &index);

	assert(reserved == count && !xsk->descs_out[slot]);
	for (uint32_t i = 0; i < count; i++)
		*xsk_ring_prod__tx_desc(&xsk->tx, index + i) = (struct xdp_desc){
			.addr = slot_addr(xsk, slot) + i * XSK_CHUNK,
			.len = min(len - i * XSK_CHUNK, XSK_CHUNK),
			.options = i + 1 < count ? XDP_PKT_CONTD : 0,
		};
	xsk->descs_out[slot] = count;
	xsk_ring_prod__submit(&xsk->tx, count);
	pthread_mutex_unlock(&xsk->tx_lock);
}

static uint32_t unsent(const struct xsk *xsk)
{
	return __atomic_load_n(xsk->tx.producer, __ATOMIC_RELAXED) -
	       __atomic_load_n(xsk->tx.consumer, __ATOMIC_RELAXED);
}

bool xsk_tx_kick(struct xsk *xsk)
{
	uint32_t left = unsent(xsk);

	/* In copy mode each call sends one batch. A zero-copy driver carries on by itself. */
	while (left && (!xsk->mode.zero_copy || xsk_ring_prod__needs_wakeup(&xsk->tx))) {
		uint32_t before = left;

		sendto(xsk->fd, NULL, 0, MSG_DONTWAIT, NULL, 0);
		left = unsent(xsk);
		if (left >= before)
			break;
	}
	return !left;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Frames in and out of an AF_XDP socket. */
#include "net/xsk.h"

#include <string.h>
#include <sys/socket.h>

#ifndef XDP_PKT_CONTD
#define XDP_PKT_CONTD (1 << 0)
#endif

/* The buffers of a long frame are anywhere in the UMEM, so it is put together in a copy. */
static void join(struct xsk *xsk, const struct xdp_desc *desc)
{
	if (xsk->joined_len + desc->len <= sizeof(xsk->joined))
		memcpy(xsk->joined + xsk->joined_len, xsk->umem + desc->addr, desc->len);
	xsk->joined_len += desc->len;
}

uint32_t xsk_receive(struct xsk *xsk, uint32_t budget,
		     void (*deliver)(void *arg, const uint8_t *frame, uint32_t len), void *arg)
{
	uint32_t rx = 0, fill = 0, count = xsk_ring_cons__peek(&xsk->rx, budget, &rx);

	if (!count)
		return 0;
	/* The kernel wakes us again after it has released the fill ring's entries. */
	if (!xsk_ring_prod__reserve(&xsk->fill, count, &fill)) {
		xsk_ring_cons__cancel(&xsk->rx, count);
		return 0;
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct xdp_desc *desc = xsk_ring_cons__rx_desc(&xsk->rx, rx + i);
		bool continues = desc->options & XDP_PKT_CONTD;

		if (!continues && !xsk->joined_len)
			deliver(arg, xsk->umem + desc->addr, desc->len);
		else
			join(xsk, desc);
		if (!continues && xsk->joined_len) {
			/* XDP lets nothing longer through. */
			deliver(arg, xsk->joined, min(xsk->joined_len, sizeof(xsk->joined)));
			xsk->joined_len = 0;
		}
		*xsk_ring_prod__fill_addr(&xsk->fill, fill + i) =
			desc->addr & ~(uint64_t)(XSK_CHUNK - 1);
	}
	xsk_ring_cons__release(&xsk->rx, count);
	xsk_ring_prod__submit(&xsk->fill, count);
	if (xsk->mode.zero_copy && xsk_ring_prod__needs_wakeup(&xsk->fill))
		xsk_poll_driver(xsk);
	return count;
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

		if (slot < XSK_TX_SLOTS && xsk->descs_out[slot] && !--xsk->descs_out[slot])
			xsk->free_slots[xsk->free_count++] = slot;
	}
	if (count)
		xsk_ring_cons__release(&xsk->completion, count);
}

uint32_t xsk_tx_room(struct xsk *xsk)
{
	uint32_t room;

	pthread_mutex_lock(&xsk->tx_lock);
	reclaim(xsk);
	room = xsk->free_count;
	pthread_mutex_unlock(&xsk->tx_lock);
	return room;
}

uint8_t *xsk_tx_reserve(struct xsk *xsk)
{
	pthread_mutex_lock(&xsk->tx_lock);
	if (!xsk->free_count)
		reclaim(xsk);
	if (xsk->free_count)
		return xsk->umem + slot_addr(xsk, xsk->free_slots[xsk->free_count - 1]);
	pthread_mutex_unlock(&xsk->tx_lock);
	return NULL;
}

void xsk_tx_commit(struct xsk *xsk, uint32_t len)
{
	uint32_t slot = xsk->free_slots[--xsk->free_count], count = DIV_ROUND_UP(len, XSK_CHUNK),
		 index = 0;

	/* The ring has a place for both halves of every slot. */
	xsk_ring_prod__reserve(&xsk->tx, count, &index);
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

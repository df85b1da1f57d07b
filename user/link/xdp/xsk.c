// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Frames in and out of an AF_XDP socket. */
#include "link/xdp/xsk.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wire/icrc.h"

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
	assert(desc->addr / XSK_CHUNK < xsk_rx_chunks(xsk->size));
	assert(desc->addr % XSK_CHUNK + desc->len <= XSK_CHUNK);
	assert(nth >= xsk->refilled_at[desc->addr / XSK_CHUNK]);
}

/* Returns the number of buffers that the oldest frame has, or 0 if it cannot be taken yet. */
static uint32_t copy_frame(struct xsk *xsk, uint8_t *frame, uint32_t *frame_len)
{
	const struct xdp_desc *desc;
	uint32_t count = 0, len = 0, piece;

	do {
		if (!rx_has(&xsk->rx, count + 1))
			return 0;
		desc = xsk_ring_cons__rx_desc(&xsk->rx, xsk->rx.cached_cons + count);
		check_buffer(xsk, desc, xsk->received + count++);
		/* No IP packet is longer, so only padding can be cut off. */
		piece = min(desc->len, LINK_FRAME_MAX - len);
		memcpy(frame + len, xsk->umem + desc->addr, piece);
		len += piece;
	} while (desc->options & XDP_PKT_CONTD);
	*frame_len = len;
	/* The kernel wakes us again after it has released the fill ring's entries. */
	return xsk_prod_nb_free(&xsk->fill, count) < count ? 0 : count;
}

static void refill(struct xsk *xsk, uint32_t count)
{
	uint64_t waiting = xsk->rx.cached_prod - xsk->rx.cached_cons;
	uint32_t rx = 0, fill = 0;
	uint32_t taken = xsk_ring_cons__peek(&xsk->rx, count, &rx);
	uint32_t reserved = xsk_ring_prod__reserve(&xsk->fill, count, &fill);

	assert(count && taken == count && reserved == count);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t buffer = xsk_ring_cons__rx_desc(&xsk->rx, rx + i)->addr / XSK_CHUNK;

		xsk->refilled_at[buffer] = xsk->received + waiting;
		*xsk_ring_prod__fill_addr(&xsk->fill, fill + i) = buffer * XSK_CHUNK;
	}
	xsk->received += count;
	counter_inc(&xsk->frames);
	/* In this order, and in copy mode, the RX ring has room for every buffer that is filled. */
	xsk_ring_cons__release(&xsk->rx, count);
	xsk_ring_prod__submit(&xsk->fill, count);
}

static bool is_filling(struct xsk *xsk)
{
	xsk->rx.cached_prod = __atomic_load_n(xsk->rx.producer, __ATOMIC_ACQUIRE);
	return link_ring_is_filling(xsk->rx.cached_prod - xsk->rx.cached_cons,
				    xsk->size.rx_entries);
}

static bool receive(struct link_queue *queue, struct link_frames *to)
{
	struct xsk *xsk = xsk_of(queue);
	uint8_t *frame, flags;

	if (xsk->busy_poll)
		recvfrom(queue->fd, NULL, 0, MSG_DONTWAIT, NULL, NULL);
	flags = is_filling(xsk) ? LINK_CONGESTED : 0;
	while ((frame = link_frames_tail(to))) {
		uint32_t len, buffers = copy_frame(xsk, frame, &len);

		if (!buffers)
			return true;
		refill(xsk, buffers);
		link_frames_add(to, frame, len, xsk->port, flags);
	}
	return false;
}

static uint64_t overruns(struct link_queue *queue)
{
	struct xdp_statistics stats;

	if (getsockopt(queue->fd, SOL_XDP, XDP_STATISTICS, &stats, &(socklen_t){ sizeof(stats) }))
		return 0;
	return stats.rx_dropped + stats.rx_ring_full;
}

/* A frame that is waiting may have several buffers, and one that is being taken counts twice. */
struct xsk_arrivals xsk_arrivals(struct xsk *xsk)
{
	uint32_t consumer = __atomic_load_n(xsk->rx.consumer, __ATOMIC_ACQUIRE);
	uint32_t waiting = __atomic_load_n(xsk->rx.producer, __ATOMIC_ACQUIRE) - consumer;
	uint64_t least = counter_read(&xsk->frames) + overruns(&xsk->queue);

	return (struct xsk_arrivals){ least, least + waiting };
}

static uint64_t slot_addr(const struct xsk *xsk, uint32_t slot)
{
	return (uint64_t)xsk_rx_chunks(xsk->size) * XSK_CHUNK + slot * XSK_SLOT_SIZE;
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

static uint32_t room(struct link_queue *queue)
{
	struct xsk *xsk = xsk_of(queue);
	uint32_t slots;

	if (queue->can_batch)
		return gso_room(&xsk->packet_socket);
	pthread_mutex_lock(&xsk->tx_lock);
	reclaim(xsk);
	slots = room_locked(xsk);
	pthread_mutex_unlock(&xsk->tx_lock);
	return slots;
}

static void submit(struct xsk *xsk, uint32_t slot, uint32_t len)
{
	uint32_t count = DIV_ROUND_UP(len, XSK_CHUNK), index = 0;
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
}

/* With the lock. Returns the packets dropped. */
static uint32_t submit_burst(struct xsk *xsk, const struct link_burst *burst)
{
	uint32_t count;

	if (xsk->free_count < burst->count)
		reclaim(xsk);
	count = room_locked(xsk);
	count = min(count, burst->count);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t slot = xsk->free_slots[--xsk->free_count];
		uint8_t *frame = xsk->umem + slot_addr(xsk, slot);
		size_t len = frame_build(frame, burst->header, &burst->flow, &burst->packets[i]);

		link_seal(burst, frame, len);
		if (burst->capture)
			burst->capture(burst, frame, len);
		submit(xsk, slot, len);
	}
	return burst->count - count;
}

static uint32_t transmit(struct link_queue *queue, const struct link_burst *bursts, uint32_t count)
{
	struct xsk *xsk = xsk_of(queue);
	uint32_t dropped = 0;

	if (queue->can_batch)
		return gso_transmit(&xsk->packet_socket, bursts, count);
	pthread_mutex_lock(&xsk->tx_lock);
	for (uint32_t i = 0; i < count; i++)
		dropped += submit_burst(xsk, &bursts[i]);
	pthread_mutex_unlock(&xsk->tx_lock);
	return dropped;
}

static uint32_t unsent(const struct xsk *xsk)
{
	return __atomic_load_n(xsk->tx.producer, __ATOMIC_RELAXED) -
	       __atomic_load_n(xsk->tx.consumer, __ATOMIC_RELAXED);
}

static bool flush(struct link_queue *queue)
{
	struct xsk *xsk = xsk_of(queue);
	uint32_t left = unsent(xsk);

	if (queue->can_batch)
		return gso_flush(&xsk->packet_socket);
	/* In copy mode each call sends one batch. A zero-copy driver carries on by itself. */
	while (left) {
		uint32_t before = left;

		sendto(queue->fd, NULL, 0, MSG_DONTWAIT, NULL, 0);
		left = unsent(xsk);
		if (left >= before)
			break;
	}
	return !left;
}

static void close_queue(struct link_queue *queue)
{
	struct xsk *xsk = xsk_of(queue);

	for (size_t i = 0; i < ARRAY_SIZE(xsk->mappings); i++)
		if (xsk->mappings[i].base)
			munmap(xsk->mappings[i].base, xsk->mappings[i].size);
	if (xsk->umem != MAP_FAILED)
		munmap(xsk->umem, xsk_umem_size(xsk->size));
	if (queue->can_batch)
		gso_close(&xsk->packet_socket);
	close(queue->fd);
	pthread_mutex_destroy(&xsk->tx_lock);
	free(xsk->refilled_at);
	free(xsk);
}

const struct link_ops xsk_ops = {
	.room = room,
	.transmit = transmit,
	.flush = flush,
	.receive = receive,
	.overruns = overruns,
	.close = close_queue,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/verbs/flush.h"

#include <string.h>
#include <sys/mman.h>

#include "base/timer.h"
#include "preload/complain.h"
#include "preload/real.h"

#define PORT 1

void flush_begin(struct file *file)
{
	struct ib_uverbs_async_event_desc event = { .event_type = IBV_EVENT_DEVICE_FATAL };
	struct context *context = to_context(file);

	copier_stop(&context->copier);
	memset(context->doorbell->qp_state, XROCE_QPS_ERR, sizeof(context->doorbell->qp_state));
	/* The daemon may have filled the socket with events that the program has yet to read. */
	setsockopt(own_fd(&context->async_peer), SOL_SOCKET, SO_SNDBUF, &(int){ INT32_MAX },
		   sizeof(int));
	REAL(send)
	(own_fd(&context->async_peer), &event, sizeof(event), MSG_DONTWAIT | MSG_NOSIGNAL);
	own_close(&context->async_peer);
}

/* NULL if there is no such ring. It has a mapping of its own unless the context has one for all. */
static struct rxe_queue_buf *map_ring(const struct context *context, int fd,
				      const struct mminfo *place)
{
	void *ring;

	if (place->size < sizeof(struct rxe_queue_buf))
		return NULL;
	if (context->rings)
		return (void *)(context->rings + place->offset);
	ring = mmap(NULL, place->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, place->offset);
	if (ring != MAP_FAILED)
		return ring;
	complain_if_no_room(place->size);
	return NULL;
}

static void unmap_ring(const struct context *context, struct rxe_queue_buf *ring,
		       const struct mminfo *place)
{
	if (ring && !context->rings)
		munmap(ring, place->size);
}

/* Whether there is a ring, and its header fits its size. */
static bool is_valid_ring(const struct rxe_queue_buf *ring, const struct mminfo *place,
			  size_t entry_size)
{
	return ring && ring->log2_elem_size < 32 && (1U << ring->log2_elem_size) >= entry_size &&
	       (ring->index_mask + 1ULL) << ring->log2_elem_size <= place->size - sizeof(*ring);
}

static void *entry_at(struct rxe_queue_buf *ring, uint32_t index)
{
	return ring->data + ((size_t)(index & ring->index_mask) << ring->log2_elem_size);
}

static uint32_t load_index(const struct rxe_queue_buf *ring, const __u32 *index)
{
	return __atomic_load_n(index, __ATOMIC_ACQUIRE) & ring->index_mask;
}

static void advance_index(const struct rxe_queue_buf *ring, __u32 *index)
{
	__atomic_store_n(index, (*index + 1) & ring->index_mask, __ATOMIC_RELEASE);
}

/* Send and receive requests both start with their wr_id. */
static void complete_requests(struct rxe_queue_buf *from, struct rxe_queue_buf *to,
			      struct ib_uverbs_wc wc)
{
	while (load_index(from, &from->consumer_index) != load_index(from, &from->producer_index) &&
	       load_index(to, &to->consumer_index) != ((to->producer_index + 1) & to->index_mask)) {
		struct cq_entry entry = { wc, clock_now(), clock_read(CLOCK_REALTIME) };

		memcpy(&entry.wc.wr_id, entry_at(from, from->consumer_index), sizeof(wc.wr_id));
		memcpy(entry_at(to, to->producer_index), &entry, sizeof(entry));
		advance_index(from, &from->consumer_index);
		advance_index(to, &to->producer_index);
	}
}

static void flush_ring(const struct context *context, int fd, const struct mminfo *place,
		       uint32_t cq_handle, struct ib_uverbs_wc wc)
{
	const struct queue *cq = context_queue(context, QUEUE_CQ, cq_handle);
	struct rxe_queue_buf *from, *to;

	if (!cq)
		return;
	from = map_ring(context, fd, place);
	to = map_ring(context, fd, &cq->ring);
	if (is_valid_ring(from, place, sizeof(wc.wr_id)) &&
	    is_valid_ring(to, &cq->ring, sizeof(struct cq_entry)))
		complete_requests(from, to, wc);
	unmap_ring(context, from, place);
	unmap_ring(context, to, &cq->ring);
}

/* A QP in error leaves an SRQ's requests for the other QPs. Here none is left to take them. */
static void flush_qp(const struct context *context, int fd, const struct queue *queue)
{
	const struct queue *srq =
		queue->qp.has_srq ? context_queue(context, QUEUE_SRQ, queue->qp.srq) : NULL;
	struct ib_uverbs_wc wc = { .status = IBV_WC_WR_FLUSH_ERR,
				   .qp_num = queue->qp.qpn,
				   .port_num = PORT };

	flush_ring(context, fd, &queue->ring, queue->qp.send_cq, wc);
	wc.opcode = IBV_WC_RECV;
	flush_ring(context, fd, srq ? &srq->ring : &queue->qp.rq, queue->qp.recv_cq, wc);
}

/*
 * One mapping for all: the provider may have used up half as many as a process is allowed. If
 * `ulimit -v` forbids it, returns the descriptor from which to map each ring in turn.
 */
static int map_rings(struct context *context)
{
	int fd = file_find_fd(&context->file);
	void *rings = mmap(NULL, context->rings_end, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (rings != MAP_FAILED)
		context->rings = rings;
	return fd;
}

void flush_context(struct context *context)
{
	int fd = context->rings_end && !context->rings ? map_rings(context) : -1;

	for (uint32_t handle = 0; handle < context->queues[QUEUE_QP].end; handle++) {
		const struct queue *qp = context_queue(context, QUEUE_QP, handle);

		if (qp)
			flush_qp(context, fd, qp);
	}
}

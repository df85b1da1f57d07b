// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/flush.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/hook.h"

#define PORT 1

void flush_begin(struct file *file)
{
	struct ib_uverbs_async_event_desc event = { .event_type = IBV_EVENT_DEVICE_FATAL };
	struct context *context = to_context(file);

	memset(context->doorbell->qp_state, XROCE_QPS_ERR, sizeof(context->doorbell->qp_state));
	/* The daemon may have filled the socket with events that the program has yet to read. */
	setsockopt(own_fd(&context->async_peer), SOL_SOCKET, SO_SNDBUF, &(int){ INT32_MAX },
		   sizeof(int));
	REAL(send)
	(own_fd(&context->async_peer), &event, sizeof(event), MSG_DONTWAIT | MSG_NOSIGNAL);
	own_close(&context->async_peer);
}

/* NULL unless there is such a ring and its header fits its size. */
static struct rxe_queue_buf *ring_at(const struct context *context, const struct mminfo *place,
				     size_t entry_size)
{
	struct rxe_queue_buf *ring = (void *)(context->rings + place->offset);

	if (place->size < sizeof(*ring) || ring->log2_elem_size >= 32 ||
	    (1U << ring->log2_elem_size) < entry_size)
		return NULL;
	return (ring->index_mask + 1ULL) << ring->log2_elem_size <= place->size - sizeof(*ring)
		       ? ring
		       : NULL;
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
static void flush_ring(const struct context *context, const struct mminfo *place,
		       uint32_t cq_handle, struct ib_uverbs_wc wc)
{
	const struct queue *cq = context_queue(context, QUEUE_CQ, cq_handle);
	struct rxe_queue_buf *from = ring_at(context, place, sizeof(wc.wr_id));
	struct rxe_queue_buf *to = cq ? ring_at(context, &cq->ring, sizeof(wc)) : NULL;

	if (!from || !to)
		return;
	while (load_index(from, &from->consumer_index) != load_index(from, &from->producer_index) &&
	       load_index(to, &to->consumer_index) != ((to->producer_index + 1) & to->index_mask)) {
		memcpy(&wc.wr_id, entry_at(from, from->consumer_index), sizeof(wc.wr_id));
		memcpy(entry_at(to, to->producer_index), &wc, sizeof(wc));
		advance_index(from, &from->consumer_index);
		advance_index(to, &to->producer_index);
	}
}

/* A QP in error leaves an SRQ's requests for the other QPs. Here none is left to take them. */
static void flush_qp(const struct context *context, const struct queue *queue)
{
	const struct queue *srq =
		queue->qp.has_srq ? context_queue(context, QUEUE_SRQ, queue->qp.srq) : NULL;
	struct ib_uverbs_wc wc = { .status = IBV_WC_WR_FLUSH_ERR,
				   .qp_num = queue->qp.qpn,
				   .port_num = PORT };

	flush_ring(context, &queue->ring, queue->qp.send_cq, wc);
	wc.opcode = IBV_WC_RECV;
	flush_ring(context, srq ? &srq->ring : &queue->qp.rq, queue->qp.recv_cq, wc);
}

/* One mapping for all: the provider may have used up half of what a process is allowed. */
static bool map_rings(struct context *context)
{
	void *rings = mmap(NULL, context->rings_end, PROT_READ | PROT_WRITE, MAP_SHARED,
			   file_find_fd(&context->file), 0);

	if (rings != MAP_FAILED)
		context->rings = rings;
	return context->rings;
}

void flush_context(struct context *context)
{
	if (!context->rings_end || (!context->rings && !map_rings(context)))
		return;
	for (uint32_t handle = 0; handle < context->queues[QUEUE_QP].end; handle++) {
		const struct queue *qp = context_queue(context, QUEUE_QP, handle);

		if (qp)
			flush_qp(context, qp);
	}
}

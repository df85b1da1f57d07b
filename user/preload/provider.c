// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/provider.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/hook.h"
#include "preload/memory.h"
#include "preload/uverbs.h"

/* NULL if the program has closed the descriptor under the library. */
static struct context *context_of(const struct ibv_context *ibv)
{
	struct file *file = fd_file(ibv->cmd_fd);

	return file && file->type == &uverbs_type ? to_context(file) : NULL;
}

void *provider_object(const struct context *context, uint64_t user_handle, size_t size)
{
	/* CQs, QPs and SRQs all start with their context, which is set before the command. */
	struct ibv_context **object = to_pointer(user_handle);

	if (user_handle % sizeof(*object) || memory_check(user_handle, size, true) ||
	    memory_check((uintptr_t)*object, sizeof(**object), true))
		return NULL;
	return context_of(*object) == context ? object : NULL;
}

static struct queue *queue_of(const struct ibv_cq_ex *ibv)
{
	struct context *context = context_of(ibv->context);

	return context ? context_queue(context, QUEUE_CQ, ibv->handle) : NULL;
}

/*
 * Before rdma-core 59, a next_poll that finds nothing unlocks the CQ, and before 55 end_poll then
 * moves the consumer past the producer. So never let it find nothing. The provider's lock is held
 * from start_poll to end_poll, and the consumer index stays where it is in between.
 */
static int next_poll(struct ibv_cq_ex *ibv)
{
	struct queue *queue = queue_of(ibv);
	const struct rxe_queue_buf *ring;
	uint32_t next;

	if (!queue)
		return errno = EBADF;
	ring = queue->cq.header;
	next = (ring->consumer_index + queue->cq.skipped + 1) & ring->index_mask;
	if (next == __atomic_load_n(&ring->producer_index, __ATOMIC_ACQUIRE))
		return errno = ENOENT;
	queue->cq.skipped++;
	return queue->cq.next_poll(ibv);
}

static void end_poll(struct ibv_cq_ex *ibv)
{
	struct queue *queue = queue_of(ibv);

	if (!queue)
		return;
	queue->cq.skipped = 0;
	queue->cq.end_poll(ibv);
}

int provider_wrap_cq(struct queue *cq, int fd)
{
	struct ibv_cq_ex *ibv = cq->ibv_cq;
	void *old = (void *)cq->cq.header, *header;

	if (!ibv || !ibv->next_poll)
		return 0;
	header = mmap(old, sizeof(*cq->cq.header), PROT_READ, MAP_SHARED | (old ? MAP_FIXED : 0),
		      fd, cq->ring.offset);
	if (header == MAP_FAILED)
		return -errno;
	if (old)
		return 0;
	cq->cq.header = header;
	cq->cq.next_poll = ibv->next_poll;
	cq->cq.end_poll = ibv->end_poll;
	__atomic_store_n(&ibv->end_poll, end_poll, __ATOMIC_RELEASE);
	__atomic_store_n(&ibv->next_poll, next_poll, __ATOMIC_RELEASE);
	return 0;
}

void provider_release_cq(struct queue *cq)
{
	if (cq->cq.header)
		munmap((void *)cq->cq.header, sizeof(*cq->cq.header));
}

/* Before rdma-core 64, the provider's own posts a length of 0. */
static void set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				 const struct ibv_data_buf *list)
{
	char small[1024], *data, *end;
	bool overflow = false;
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		overflow |= __builtin_add_overflow(total, list[i].length, &total);
	end = data = overflow ? NULL : total <= sizeof(small) ? small : malloc(total);
	if (!data) {
		/* Too long for any QP, which is how the provider is made to fail the batch. */
		qp->wr_set_inline_data(qp, NULL, SIZE_MAX);
		return;
	}
	for (size_t i = 0; i < count; i++)
		end = mempcpy(end, list[i].addr, list[i].length);
	qp->wr_set_inline_data(qp, data, total);
	if (data != small)
		free(data);
}

/*
 * Nothing else would make the daemon look at a QP in the error state. It publishes that state and
 * then reads the ring, so one side always sees the other.
 */
static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct context *context = context_of(qp->context);
	int err;

	if (!context || context->file.state == FILE_INHERITED) {
		if (bad_wr)
			*bad_wr = wr;
		return context ? EACCES : EBADF;
	}
	err = context->post_recv(qp, wr, bad_wr);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (qp->handle < XROCE_MAX_QP && context_qp_state(context, qp->handle) == XROCE_QPS_ERR)
		context_ring(context, qp->handle);
	return err;
}

void provider_wrap_qp(struct context *context, const struct queue *qp)
{
	struct ibv_context_ops *ops;

	if (!qp->ibv_qp)
		return;
	if (qp->ibv_qp->wr_set_inline_data_list)
		qp->ibv_qp->wr_set_inline_data_list = set_inline_data_list;
	ops = &qp->ibv_qp->qp_base.context->ops;
	if (context->post_recv)
		return;
	context->post_recv = ops->post_recv;
	__atomic_store_n(&ops->post_recv, post_recv, __ATOMIC_RELEASE);
}

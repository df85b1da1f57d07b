// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/verbs/provider.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/memory.h"
#include "preload/process.h"
#include "preload/real.h"
#include "preload/verbs/idle.h"

/* The provider's own functions, which are the same for every object. */
static struct {
	int (*_Atomic post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr,
				 struct ibv_send_wr **bad_wr);
	int (*_Atomic post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr,
				 struct ibv_recv_wr **bad_wr);
	int (*_Atomic post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
				     struct ibv_recv_wr **bad_wr);
	int (*_Atomic wr_complete)(struct ibv_qp_ex *qp);
	int (*_Atomic poll_cq)(struct ibv_cq *cq, int count, struct ibv_wc *wc);
	int (*_Atomic start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);
	int (*_Atomic next_poll)(struct ibv_cq_ex *cq);
	void (*_Atomic end_poll)(struct ibv_cq_ex *cq);
} provider;

/* Whether any CQ has had entries to skip: see struct xroce_discard_completions. */
static _Atomic bool has_discarded;

/*
 * Put the function of the same name in the provider's place, while other threads may be calling it.
 * Anything else found there is a wrapper already: ours, or one that may call ours.
 */
#define WRAP(ops, name)                                                         \
	do {                                                                    \
		if (!provider.name)                                             \
			provider.name = (ops)->name;                            \
		if ((ops)->name && (ops)->name == provider.name)                \
			__atomic_store_n(&(ops)->name, name, __ATOMIC_RELEASE); \
	} while (0)

/* NULL if the program has closed the descriptor. Otherwise, the caller clears the hazard. */
static struct context *hold_context(const struct ibv_context *ibv, struct hazard **hazard)
{
	struct file *file = fd_hold(ibv->cmd_fd, hazard);

	if (file && file_is_context(file))
		return to_context(file);
	if (file)
		hazard_clear(*hazard);
	return NULL;
}

void *provider_object(const struct context *context, uint64_t user_handle, size_t size)
{
	/* CQs, QPs and SRQs all start with their context, which is set before the command. */
	struct ibv_context **object = to_pointer(user_handle);

	if (user_handle % sizeof(*object) || memory_check(user_handle, size, true) ||
	    memory_check((uintptr_t)*object, sizeof(**object), true))
		return NULL;
	return fd_file((*object)->cmd_fd) == &context->file ? object : NULL;
}

static void note_poll(const struct ibv_context *ibv, const void *cq, bool empty)
{
	struct context *context;
	struct hazard *hazard;

	if (!empty) {
		idle_note_completion();
	} else if ((context = hold_context(ibv, &hazard))) {
		idle_note_empty(context->doorbell, cq);
		hazard_clear(hazard);
	}
}

/* The provider copies the kernel's structure, whose last byte is padding in this one. */
static bool is_discarded(const struct ibv_wc *wc)
{
	return ((const uint8_t *)wc)[offsetof(struct ib_uverbs_wc, reserved)];
}

static int poll_undiscarded(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	int kept = 0, end;

	do {
		end = kept + provider.poll_cq(cq, count - kept, wc + kept);
		for (int i = kept; i < end; i++)
			if (!is_discarded(&wc[i]))
				wc[kept++] = wc[i];
	} while (kept < end);
	return kept;
}

static int poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	int found =
		has_discarded ? poll_undiscarded(cq, count, wc) : provider.poll_cq(cq, count, wc);

	note_poll(cq->context, cq, !found);
	return found;
}

struct cq_entry provider_current_entry(struct ibv_cq_ex *ibv)
{
	struct hazard *hazard;
	struct context *context = hold_context(ibv->context, &hazard);
	const struct queue *queue = context ? context_cq(context, ibv) : NULL;
	const struct rxe_queue_buf *ring = queue ? queue->cq.whole : NULL;
	struct cq_entry entry = { 0 };

	if (ring) {
		size_t index = (ring->consumer_index + queue->cq.skipped) & ring->index_mask;

		memcpy(&entry, ring->data + (index << ring->log2_elem_size), sizeof(entry));
	}
	if (context)
		hazard_clear(hazard);
	return entry;
}

static bool is_at_discarded(struct ibv_cq_ex *cq)
{
	return has_discarded && provider_current_entry(cq).wc.reserved;
}

/* Returns 0 if there is another entry, or an errno. */
static int skip_entry(struct queue *queue)
{
	const struct rxe_queue_buf *ring = queue ? queue->cq.header : NULL;
	uint32_t next;

	if (!ring)
		return EBADF;
	next = (ring->consumer_index + queue->cq.skipped + 1) & ring->index_mask;
	if (next == __atomic_load_n(&ring->producer_index, __ATOMIC_ACQUIRE))
		return ENOENT;
	queue->cq.skipped++;
	return 0;
}

/*
 * Before rdma-core 59, a next_poll that finds nothing unlocks the CQ, and before 55 end_poll then
 * moves the consumer past the producer. So never let it find nothing. The provider's lock is held
 * from start_poll to end_poll, and the consumer index stays where it is in between.
 */
static int next_entry(struct ibv_cq_ex *ibv)
{
	struct hazard *hazard;
	struct context *context = hold_context(ibv->context, &hazard);
	int err;

	if (!context)
		return errno = EBADF;
	err = skip_entry(context_cq(context, ibv));
	hazard_clear(hazard);
	return err ? (errno = err) : provider.next_poll(ibv);
}

static int next_poll(struct ibv_cq_ex *cq)
{
	int err;

	do
		err = next_entry(cq);
	while (!err && is_at_discarded(cq));
	return err;
}

static void end_poll(struct ibv_cq_ex *ibv)
{
	struct hazard *hazard;
	struct context *context = hold_context(ibv->context, &hazard);

	if (context) {
		struct queue *queue = context_cq(context, ibv);

		if (queue)
			queue->cq.skipped = 0;
		hazard_clear(hazard);
	}
	provider.end_poll(ibv);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int err = provider.start_poll(cq, attr);

	if (!err && is_at_discarded(cq) && (err = next_poll(cq)))
		end_poll(cq);
	note_poll(cq->context, cq, err == ENOENT);
	return err;
}

int provider_map_entries(struct queue *cq, int fd)
{
	void *whole = mmap(NULL, cq->ring.size, PROT_READ, MAP_SHARED, fd, cq->ring.offset);

	if (cq->cq.whole)
		munmap((void *)cq->cq.whole, cq->cq.whole_size);
	cq->cq.whole_size = cq->ring.size;
	cq->cq.whole = whole == MAP_FAILED ? NULL : whole;
	return whole == MAP_FAILED ? -errno : 0;
}

int provider_skip_discarded(struct queue *cq, int fd)
{
	has_discarded = true;
	return cq->cq.header && !cq->cq.whole ? provider_map_entries(cq, fd) : 0;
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
	WRAP(ibv, start_poll);
	WRAP(ibv, end_poll);
	WRAP(ibv, next_poll);
	return 0;
}

/* Before rdma-core 64, the provider's wr_set_inline_data_list posts a length of 0. */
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

/* Whether this process made the object. If so, the handle becomes the daemon's. */
static bool is_ours(const struct context *context, uint32_t *handle)
{
	return context->file.state != FILE_INHERITED && context_translate(context, handle);
}

/*
 * Nothing else would make the daemon look at a QP in the error state. It publishes that state and
 * then reads the ring, so one side always sees the other.
 */
static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct hazard *hazard;
	struct context *context = hold_context(qp->context, &hazard);
	uint32_t handle = qp->handle;
	int err;

	if (!context || !is_ours(context, &handle)) {
		if (context)
			hazard_clear(hazard);
		if (bad_wr)
			*bad_wr = wr;
		return context ? EACCES : EBADF;
	}
	err = provider.post_recv(qp, wr, bad_wr);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (handle < XROCE_MAX_QP && context_qp_state(context, handle) == XROCE_QPS_ERR)
		context_ring_doorbell(context, handle);
	hazard_clear(hazard);
	return err;
}

/* The provider queues requests before it asks the kernel, and the parent's QP would use them. */
static bool is_inherited(const struct ibv_context *ibv, uint32_t handle)
{
	struct context *context;
	struct hazard *hazard;
	bool inherited;

	if (!process_forks() || !(context = hold_context(ibv, &hazard)))
		return false;
	inherited = !is_ours(context, &handle);
	hazard_clear(hazard);
	return inherited;
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	if (!is_inherited(srq->context, srq->handle))
		return provider.post_srq_recv(srq, wr, bad_wr);
	if (bad_wr)
		*bad_wr = wr;
	return EACCES;
}

/*
 * On Soft-RoCE, posting is a cancellation point, and may be a thread's only one. Here that point
 * comes last, when the worker has been woken and the provider has unlocked the send queue.
 */
static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	int err;

	if (is_inherited(qp->context, qp->handle)) {
		if (bad_wr)
			*bad_wr = wr;
		return EACCES;
	}
	err = provider.post_send(qp, wr, bad_wr);
	pthread_testcancel();
	return err;
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	int err;

	if (is_inherited(qp->qp_base.context, qp->qp_base.handle)) {
		qp->wr_abort(qp);
		return EACCES;
	}
	err = provider.wr_complete(qp);
	pthread_testcancel();
	return err;
}

void provider_wrap_qp(const struct queue *qp)
{
	struct ibv_qp_ex *ibv = qp->ibv_qp;

	if (!ibv)
		return;
	if (ibv->wr_set_inline_data_list)
		ibv->wr_set_inline_data_list = set_inline_data_list;
	WRAP(ibv, wr_complete);
	WRAP(&ibv->qp_base.context->ops, poll_cq);
	WRAP(&ibv->qp_base.context->ops, post_send);
	WRAP(&ibv->qp_base.context->ops, post_recv);
	WRAP(&ibv->qp_base.context->ops, post_srq_recv);
}

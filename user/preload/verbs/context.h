/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An open verbs device, and as much as the library must remember of the queues in it. */
#ifndef XROCE_PRELOAD_VERBS_CONTEXT_H
#define XROCE_PRELOAD_VERBS_CONTEXT_H

#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <rdma/rdma_user_rxe.h>
#include <xroce/doorbell.h>
#include <xroce/maps.h>

#include "preload/file.h"
#include "preload/verbs/copier.h"

enum queue_kind {
	QUEUE_CQ,
	QUEUE_QP,
	QUEUE_SRQ,
	QUEUE_KINDS
};

struct queue {
	/* libibverbs's object; NULL if the program writes commands without that library. */
	union {
		void *object;
		struct ibv_cq_ex *ibv_cq;
		struct ibv_qp_ex *ibv_qp;
		struct ibv_srq *ibv_srq;
	};
	struct mminfo ring; /* of a QP, the send queue */
	union {
		struct {
			struct mminfo rq;
			uint32_t qpn;
			uint32_t send_cq, recv_cq, srq; /* handles; srq counts only if has_srq */
			bool has_srq;
		} qp;
		/* Only in an extended CQ. */
		struct {
			const struct rxe_queue_buf *header; /* once provider.c has wrapped it */
			/* The whole ring, for timestamps or once entries have been discarded. */
			const struct rxe_queue_buf *_Atomic whole;
			size_t whole_size;
			uint32_t skipped; /* entries passed since start_poll */
			const struct ibv_pd *parent_domain;
		} cq;
	};
};

/* The daemon's handles stay below this. The bits above are for a context's generation. */
#define HANDLE_LIMIT (1U << 24)

/* A PD that takes the place of one inherited through a fork. */
struct substitute_pd {
	struct list node;
	uint32_t inherited; /* the program's handle */
	uint32_t handle;    /* the daemon's */
};

struct context {
	struct file file;
	struct list node; /* on the watcher's list */
	struct xroce_doorbell *doorbell;
	struct copier copier;
	struct own_fd wakeup;
	struct own_fd async;	  /* until GET_CONTEXT hands it to the program */
	struct own_fd async_peer; /* until the daemon dies */
	ino_t async_ino;	  /* of the program's descriptor, once it has one */
	/* In the program's handles, to tell them from those of a context before a fork. */
	uint32_t generation;
	struct list substitute_pds;
	uint64_t rings_end;		   /* how far into the file any ring has reached */
	char *rings;			   /* mapped up to there once the daemon has died */
	struct sparse queues[QUEUE_KINDS]; /* by handle */
};

/* A completion channel, or a context's descriptor for asynchronous events. */
extern const struct file_type event_file_type __attribute__((visibility("hidden")));

static inline bool file_is_context(const struct file *file)
{
	return file->type && file->type->is_context;
}

static inline struct context *to_context(struct file *file)
{
	return container_of(file, struct context, file);
}

/* Turn the program's handle into the daemon's, unless it is from before a fork. */
static inline bool context_translate(const struct context *context, uint32_t *handle)
{
	if (context->generation && (*handle ^ context->generation) >= HANDLE_LIMIT)
		return false;
	*handle ^= context->generation;
	return true;
}

static inline struct queue *context_queue(const struct context *context, enum queue_kind kind,
					  uint32_t handle)
{
	return sparse_get(&context->queues[kind], handle);
}

static inline struct queue *context_cq(const struct context *context, const struct ibv_cq_ex *ibv)
{
	uint32_t handle = ibv->handle;

	return context_translate(context, &handle) ? context_queue(context, QUEUE_CQ, handle)
						   : NULL;
}

static inline enum xroce_qp_state context_qp_state(const struct context *context, uint32_t qp)
{
	return __atomic_load_n(&context->doorbell->qp_state[qp], __ATOMIC_ACQUIRE);
}

/* Tell the daemon of new requests on a QP. Unlike the rest, needs only a hold on the file. */
void context_ring_doorbell(struct context *context, uint32_t qp);

/* Returns the descriptor or -errno. */
int context_open(const struct file_type *type, dev_t node);
/* A plain command of the library's own, with the daemon's handles. Returns 0 or -errno. */
int context_command(struct context *context, uint32_t op, const void *args, size_t size,
		    void *response, size_t response_size);

/* For one that has no argument but its response pointer, which the daemon ignores. */
static inline int context_simple_command(struct context *context, uint32_t op, void *response,
					 size_t size)
{
	return context_command(context, op, &(uint64_t){ 0 }, sizeof(uint64_t), response, size);
}

/* Returns a descriptor from which the program can read asynchronous events, or -errno. */
int context_open_async(struct context *context);
void context_disown(struct file *file);
void context_release(struct file *file);
void context_destroy(struct file *file);

/* Keeps a copy of the queue. Returns 0 or -ENOMEM. */
int context_add_queue(struct context *context, enum queue_kind kind, uint32_t handle,
		      const struct queue *queue);
void context_remove_queue(struct context *context, enum queue_kind kind, uint32_t handle);
/* Read a ring's place from a response. */
void context_note_ring(struct context *context, struct mminfo *ring, const void *response);

#endif

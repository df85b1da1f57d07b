/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The verbs contexts that one worker serves. QPs share CQs, SRQs and keys, so a context is never
 * split between workers.
 *
 * A lane's lock covers its engine and whatever of its contexts a worker touches. The worker holds
 * it for one batch at a time. The control thread takes it between batches, to pause the lane.
 */
#ifndef XROCE_CORE_WORKER_H
#define XROCE_CORE_WORKER_H

#include "base/table.h"
#include "base/ticket_lock.h"
#include "core/notes.h"

struct context;
struct host;
struct verbs_qp;

struct lane {
	struct host *host;
	uint32_t index; /* in host->lanes */
	struct ticket_lock lock;
	uint32_t pauses, ticket; /* the control thread's */
	struct notes notes;

	struct engine engine;
	uint64_t batches;
	/* Doorbells go here, edge-triggered, each with its index in contexts as data. */
	int epoll_fd;
	struct table contexts;
	struct list watched; /* contexts that post without a system call, and so must be polled */
	struct list awaited; /* contexts that a command is waiting for */
	struct list backlogged; /* contexts that have held-back frames and can take them */
	struct dma dma;		/* the engine's during a pause, when nothing may use it */
};

/* Also adds it to the host. */
void lane_init(struct lane *lane, struct host *host, const struct engine_ops *ops,
	       uint32_t max_in_flight, int epoll_fd);
void lane_destroy(struct lane *lane);

/* For a worker's threads, each of which has its own dma. */
void lane_lock(struct lane *lane, struct dma *dma);
void lane_unlock(struct lane *lane);

/* For the control thread. Pauses nest. */
void lane_pause(struct lane *lane);
void lane_resume(struct lane *lane);
/* The two halves of lane_pause(). */
void lane_request_pause(struct lane *lane);
void lane_await_pause(struct lane *lane);

/* With the lane's lock. NULL also for another lane's QP. */
struct verbs_qp *lane_find_qp(const struct lane *lane, uint32_t qpn);

/* A doorbell's eventfd was written. The index may be stale. */
void lane_watch(struct lane *lane, uint32_t index);

/* Hand newly posted work to the transport. Both return whether there was any. */
bool lane_poll(struct lane *lane);
bool lane_poll_context(struct context *ctx);

/* Tell clients to use the eventfd again. Returns false if one posted meanwhile. */
bool lane_try_sleep(struct lane *lane);

static inline bool lane_has_work(const struct lane *lane)
{
	return engine_has_work(&lane->engine) || !list_empty(&lane->backlogged);
}

#endif

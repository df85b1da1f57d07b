/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A worker runs the QPs of some verbs contexts. QPs share CQs, SRQs and keys, so a context is never
 * split between workers. Its threads are in daemon/.
 *
 * A worker's lock covers its engine and whatever it touches of its contexts. It holds the lock for
 * one pass at a time. The control thread takes it between passes, to pause the worker.
 */
#ifndef XROCE_CORE_WORKER_H
#define XROCE_CORE_WORKER_H

#include "base/table.h"
#include "base/ticket_lock.h"
#include "core/notes.h"

struct host;

struct worker {
	struct host *host;
	uint32_t index; /* in host->workers */
	struct ticket_lock lock;
	uint32_t pauses, ticket; /* the control thread's */
	struct notes notes;

	struct engine engine;
	uint64_t passes;
	/* Doorbells go here, edge-triggered, each with its index in contexts as data. */
	int epoll_fd;
	struct table contexts;
	struct list watched; /* contexts that post without a system call, and so must be polled */
	uint32_t watched_count;
	struct list awaited;	/* contexts that a command is waiting for */
	struct list backlogged; /* contexts that have held-back frames and can take them */
};

/* Also adds it to the host. */
void worker_init(struct worker *worker, struct host *host, const struct engine_ops *ops,
		 uint32_t max_in_flight, int epoll_fd);
void worker_destroy(struct worker *worker);

/* For a worker's threads, each of which has its own dma. */
void worker_lock(struct worker *worker, struct dma *dma);
void worker_unlock(struct worker *worker);

/* For the control thread. Pauses nest. */
void worker_pause(struct worker *worker);
void worker_resume(struct worker *worker);
/* The two halves of worker_pause(). */
void worker_request_pause(struct worker *worker);
void worker_await_pause(struct worker *worker);

/* Leave a note for one of its QPs, without waiting for the end of a pass. */
void worker_add_note(struct worker *worker, const struct note *note);

static inline bool worker_has_work(const struct worker *worker)
{
	return engine_has_work(&worker->engine) || !list_empty(&worker->backlogged);
}

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/worker.h"

#include <unistd.h>

#include "core/host.h"

/* An engine's during a pause, when nothing may change it. */
static struct dma unused_dma;

void worker_init(struct worker *worker, struct host *host, const struct engine_ops *ops,
		 uint32_t max_in_flight, int epoll_fd)
{
	*worker = (struct worker){
		.host = host,
		.index = host->worker_count,
		.lock = TICKET_LOCK_INITIALIZER,
		.epoll_fd = epoll_fd,
	};
	engine_init(&worker->engine, ops, &unused_dma, max_in_flight);
	list_init(&worker->watched);
	list_init(&worker->awaited);
	list_init(&worker->backlogged);
	host->workers[host->worker_count++] = worker;
}

void worker_destroy(struct worker *worker)
{
	table_free(&worker->contexts);
	close(worker->epoll_fd);
}

static void wait_for_lock(struct worker *worker, uint32_t ticket, struct dma *dma)
{
	ticket_wait(&worker->lock, ticket);
	worker->engine.dma = dma;
	worker->engine.now = clock_now();
	notes_apply(&worker->notes);
}

void worker_lock(struct worker *worker, struct dma *dma)
{
	wait_for_lock(worker, ticket_take(&worker->lock), dma);
}

void worker_unlock(struct worker *worker)
{
	notes_apply(&worker->notes);
	worker->engine.interrupted = false;
	ticket_unlock(&worker->lock);
}

void worker_request_pause(struct worker *worker)
{
	if (!worker->pauses)
		worker->ticket = ticket_take(&worker->lock);
}

void worker_await_pause(struct worker *worker)
{
	if (worker->pauses++)
		return;
	wait_for_lock(worker, worker->ticket, &unused_dma);
	worker->host->now = worker->engine.now;
}

void worker_pause(struct worker *worker)
{
	worker_request_pause(worker);
	worker_await_pause(worker);
}

void worker_resume(struct worker *worker)
{
	if (--worker->pauses)
		return;
	worker->host->ops->nudge(worker);
	worker_unlock(worker);
}

void worker_add_note(struct worker *worker, const struct note *note)
{
	struct notes *notes = &worker->notes;

	if (notes->tail - __atomic_load_n(&notes->head, __ATOMIC_ACQUIRE) == NOTES) {
		worker_pause(worker);
		notes_apply(notes);
		worker_resume(worker);
	}
	notes->ring[notes->tail % NOTES] = *note;
	__atomic_store_n(&notes->tail, notes->tail + 1, __ATOMIC_RELEASE);
	/* The worker may be asleep. */
	if (ticket_try_lock(&worker->lock)) {
		worker->engine.now = clock_now();
		worker_unlock(worker);
	}
}

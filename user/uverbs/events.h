/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A queue of completion or asynchronous events, which the client reads straight from a socket.
 * We keep both ends, to take back unread events that point at an object being destroyed.
 */
#ifndef XROCE_UVERBS_EVENTS_H
#define XROCE_UVERBS_EVENTS_H

#include <rdma/ib_user_verbs.h>

#include "core/worker.h"

/* A completion event is the first field alone. */
typedef struct ib_uverbs_async_event_desc event_record;

struct event_queue {
	int client_fd, daemon_fd;
	size_t record_size;
	struct worker *worker;
	bool withdrawing; /* new events go to the backlog */
	bool shut_down;

	/* What the socket has no room for, because the client is not reading. */
	event_record *backlog;
	uint32_t backlog_len, backlog_size;
	struct timer retry;
	uint64_t retry_delay;
};

/* Returns 0 or -errno. */
int event_queue_open(struct event_queue *queue, size_t record_size, struct worker *worker);
void event_queue_close(struct event_queue *queue);
/* The client reads what the socket holds, and then the end of the file. */
void event_queue_shut_down(struct event_queue *queue);

/* The rest need the worker's lock. This never blocks. Returns false if the event was dropped. */
bool event_queue_push(struct event_queue *queue, uint64_t element, uint32_t type);

/*
 * Of the events pushed for an element, take back the unread; returns how many were read. This lets
 * the paused worker run for a while, so the element's context must be held.
 */
uint32_t event_queue_withdraw(struct event_queue *queue, uint64_t element, uint32_t pushed);

#endif

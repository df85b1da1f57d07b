// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/events.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"

#define BACKLOG_MAX 65536U
/* Whatever net.core.wmem_default is: withdrawing has to take out all that the socket holds. */
#define SOCKET_BUFFER (96 << 10)
/* More than that buffer holds, unless the client has enlarged it, which harms only itself. */
#define SOCKET_MAX 1024U
#define RETRY_MIN  (1 * MSEC)
#define RETRY_MAX  (256 * MSEC)

static bool send_record(const struct event_queue *queue, const event_record *record)
{
	return send(queue->daemon_fd, record, queue->record_size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static void send_backlog(struct event_queue *queue)
{
	uint32_t sent = 0;

	while (sent < queue->backlog_len && !queue->withdrawing &&
	       send_record(queue, &queue->backlog[sent]))
		sent++;
	queue->backlog_len -= sent;
	if (!queue->backlog_len)
		return;
	if (sent)
		memmove(queue->backlog, queue->backlog + sent,
			queue->backlog_len * sizeof(event_record));
	queue->retry_delay = sent ? RETRY_MIN : min(2 * queue->retry_delay, RETRY_MAX);
	timer_arm_by(&queue->worker->engine.timers, &queue->retry,
		     queue->worker->engine.now + queue->retry_delay);
}

static void retry(struct timer *timer)
{
	send_backlog(container_of(timer, struct event_queue, retry));
}

int event_queue_open(struct event_queue *queue, size_t record_size, struct worker *worker)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds))
		return -errno;
	setsockopt(fds[1], SOL_SOCKET, SO_SNDBUF, &(int){ SOCKET_BUFFER }, sizeof(int));
	*queue = (struct event_queue){
		.client_fd = fds[0],
		.daemon_fd = fds[1],
		.record_size = record_size,
		.worker = worker,
		.retry_delay = RETRY_MIN,
	};
	timer_init(&queue->retry, retry);
	return 0;
}

void event_queue_close(struct event_queue *queue)
{
	worker_pause(queue->worker);
	timer_cancel(&queue->worker->engine.timers, &queue->retry);
	worker_resume(queue->worker);
	close(queue->client_fd);
	close(queue->daemon_fd);
	free(queue->backlog);
}

void event_queue_shut_down(struct event_queue *queue)
{
	worker_pause(queue->worker);
	queue->shut_down = true;
	timer_cancel(&queue->worker->engine.timers, &queue->retry);
	worker_resume(queue->worker);
	shutdown(queue->daemon_fd, SHUT_WR);
}

static bool reserve(struct event_queue *queue, uint32_t more)
{
	uint32_t size = roundup_pow2(queue->backlog_len + more);
	event_record *backlog;

	if (size <= queue->backlog_size)
		return true;
	backlog = reallocarray(queue->backlog, size, sizeof(*backlog));
	if (!backlog)
		return false;
	queue->backlog = backlog;
	queue->backlog_size = size;
	return true;
}

bool event_queue_push(struct event_queue *queue, uint64_t element, uint32_t type)
{
	event_record record = { .element = element, .event_type = type };

	if (queue->shut_down)
		return false;
	if (!queue->backlog_len && !queue->withdrawing && send_record(queue, &record))
		return true;
	if (queue->backlog_len >= BACKLOG_MAX || !reserve(queue, 1)) {
		log_limited("dropping an event: a client has %u that it has not read",
			    queue->backlog_len);
		return false;
	}
	queue->backlog[queue->backlog_len++] = record;
	timer_arm_by(&queue->worker->engine.timers, &queue->retry,
		     queue->worker->engine.now + queue->retry_delay);
	return true;
}

static uint32_t remove_element(event_record *records, uint32_t *len, uint64_t element)
{
	uint32_t kept = 0, before = *len;

	for (uint32_t i = 0; i < before; i++)
		if (records[i].element != element)
			records[kept++] = records[i];
	*len = kept;
	return before - kept;
}

/* Returns how many it removed. What the socket does not take back is left in unread. */
static uint32_t sift_socket(const struct event_queue *queue, uint64_t element,
			    event_record unread[SOCKET_MAX], uint32_t *left)
{
	uint32_t count = 0, sent = 0, removed;

	while (count < SOCKET_MAX && recv(queue->client_fd, &unread[count], queue->record_size,
					  MSG_DONTWAIT) == (ssize_t)queue->record_size)
		count++;
	removed = remove_element(unread, &count, element);
	while (sent < count && send_record(queue, &unread[sent]))
		sent++;
	*left = count - sent;
	memmove(unread, unread + sent, *left * sizeof(*unread));
	return removed;
}

static void prepend(struct event_queue *queue, const event_record *records, uint32_t count)
{
	if (!reserve(queue, count)) {
		log_limited("dropping %u events that a client has not read: out of memory", count);
		return;
	}
	memmove(queue->backlog + count, queue->backlog, queue->backlog_len * sizeof(*records));
	memcpy(queue->backlog, records, count * sizeof(*records));
	queue->backlog_len += count;
}

uint32_t event_queue_withdraw(struct event_queue *queue, uint64_t element, uint32_t pushed)
{
	event_record unread[SOCKET_MAX];
	uint32_t left, removed;

	/* The client shares the socket, and can make a call on it wait. */
	queue->withdrawing = true;
	worker_resume(queue->worker);
	removed = sift_socket(queue, element, unread, &left);
	worker_pause(queue->worker);
	queue->withdrawing = false;

	removed += remove_element(queue->backlog, &queue->backlog_len, element);
	if (left)
		prepend(queue, unread, left);
	send_backlog(queue);
	return pushed - min(pushed, removed);
}

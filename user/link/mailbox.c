// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "link/mailbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "wire/icrc.h"

static struct mailbox *mailbox_of(struct link_queue *queue)
{
	return container_of(queue, struct mailbox, queue);
}

static void copy_frame(struct link_frame *to, const struct link_frame *from)
{
	memcpy(to, from, offsetof(struct link_frame, data) + from->len);
}

void mailbox_wake(struct mailbox *box)
{
	eventfd_write(box->queue.fd, 1);
}

/* With the lock. The caller fills the frame in before unlock_and_wake(). */
static struct link_frame *append(struct mailbox *box)
{
	if (box->tail - box->head < box->size)
		return &box->frames[box->tail++ & (box->size - 1)];
	counter_inc(&box->overflows);
	return NULL;
}

static void unlock_and_wake(struct mailbox *box)
{
	bool asleep = box->asleep;

	box->asleep = false;
	pthread_mutex_unlock(&box->lock);
	if (asleep)
		mailbox_wake(box);
}

void mailbox_forward(struct mailbox *box, const struct link_frame *frame)
{
	struct link_frame *copy;

	pthread_mutex_lock(&box->lock);
	copy = append(box);
	if (copy) {
		copy_frame(copy, frame);
		copy->flags |= LINK_FORWARDED;
	}
	unlock_and_wake(box);
}

static uint32_t room(struct link_queue *queue)
{
	struct mailbox *box = mailbox_of(queue);
	uint32_t used;

	pthread_mutex_lock(&box->lock);
	used = box->tail - box->head;
	pthread_mutex_unlock(&box->lock);
	return box->size - used;
}

static uint32_t transmit(struct link_queue *queue, const struct link_batch *batch)
{
	struct mailbox *box = mailbox_of(queue);
	uint32_t taken = 0;

	pthread_mutex_lock(&box->lock);
	for (uint32_t i = 0; i < batch->count; i++) {
		struct link_frame *frame = append(box);

		if (!frame)
			continue;
		frame->len =
			frame_build(frame->data, batch->header, batch->flow, &batch->packets[i]);
		frame->port = batch->port;
		frame->flags = LINK_LOCAL;
		if (batch->capture) {
			frame_seal(frame->data, frame->len, batch->header);
			batch->capture(batch, frame->data, frame->len);
		}
		taken++;
	}
	unlock_and_wake(box);
	return taken;
}

static bool flush(struct link_queue *queue)
{
	return true;
}

static void poll_queue(struct link_queue *queue)
{
}

static bool peek(struct link_queue *queue, struct link_frame *copy)
{
	struct mailbox *box = mailbox_of(queue);
	const struct link_frame *frame;

	pthread_mutex_lock(&box->lock);
	box->asleep = false;
	frame = box->head != box->tail ? &box->frames[box->head & (box->size - 1)] : NULL;
	pthread_mutex_unlock(&box->lock);
	if (frame)
		copy_frame(copy, frame);
	return frame;
}

static void consume(struct link_queue *queue)
{
	struct mailbox *box = mailbox_of(queue);

	pthread_mutex_lock(&box->lock);
	/* Starting over keeps the few frames in use in the cache, and the rest unallocated. */
	if (++box->head == box->tail)
		box->head = box->tail = 0;
	pthread_mutex_unlock(&box->lock);
}

static uint64_t overruns(struct link_queue *queue)
{
	return counter_read(&mailbox_of(queue)->overflows);
}

static void close_queue(struct link_queue *queue)
{
	close(queue->fd);
	free(mailbox_of(queue)->frames);
}

int mailbox_open(struct mailbox *box, uint32_t size)
{
	static const struct link_ops ops = {
		.room = room,
		.transmit = transmit,
		.flush = flush,
		.poll = poll_queue,
		.peek = peek,
		.consume = consume,
		.overruns = overruns,
		.close = close_queue,
	};

	*box = (struct mailbox){
		.queue = { .ops = &ops, .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.size = size,
		.asleep = true,
	};
	if (box->queue.fd < 0)
		return -errno;
	box->frames = reallocarray(NULL, size, sizeof(*box->frames));
	if (box->frames)
		return 0;
	close(box->queue.fd);
	return -ENOMEM;
}

bool mailbox_try_sleep(struct mailbox *box)
{
	bool empty;

	pthread_mutex_lock(&box->lock);
	empty = box->head == box->tail;
	box->asleep = empty;
	pthread_mutex_unlock(&box->lock);
	return empty;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "link/mailbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

int mailbox_open(struct mailbox *box, uint32_t size)
{
	*box = (struct mailbox){ .lock = PTHREAD_MUTEX_INITIALIZER, .size = size, .asleep = true };
	box->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (box->wake_fd < 0)
		return -errno;
	box->letters = reallocarray(NULL, size, sizeof(*box->letters));
	if (box->letters)
		return 0;
	close(box->wake_fd);
	return -ENOMEM;
}

void mailbox_close(struct mailbox *box)
{
	close(box->wake_fd);
	free(box->letters);
}

uint32_t mailbox_room(struct mailbox *box)
{
	uint32_t room;

	pthread_mutex_lock(&box->lock);
	room = box->size - (box->tail - box->head);
	pthread_mutex_unlock(&box->lock);
	return room;
}

struct letter *mailbox_reserve(struct mailbox *box)
{
	pthread_mutex_lock(&box->lock);
	if (box->tail - box->head < box->size)
		return &box->letters[box->tail & (box->size - 1)];
	counter_inc(&box->overflows);
	pthread_mutex_unlock(&box->lock);
	return NULL;
}

void mailbox_wake(struct mailbox *box)
{
	eventfd_write(box->wake_fd, 1);
}

void mailbox_commit(struct mailbox *box)
{
	bool asleep = box->asleep;

	box->tail++;
	box->asleep = false;
	pthread_mutex_unlock(&box->lock);
	if (asleep)
		mailbox_wake(box);
}

void mailbox_put(struct mailbox *box, const uint8_t *frame, uint32_t len, uint8_t port,
		 uint8_t flags)
{
	struct letter *letter = mailbox_reserve(box);

	if (!letter)
		return;
	letter->len = len;
	letter->port = port;
	letter->flags = flags;
	memcpy(letter->frame, frame, len);
	mailbox_commit(box);
}

bool mailbox_peek(struct mailbox *box, struct letter *copy)
{
	const struct letter *letter;

	pthread_mutex_lock(&box->lock);
	box->asleep = false;
	letter = box->head != box->tail ? &box->letters[box->head & (box->size - 1)] : NULL;
	pthread_mutex_unlock(&box->lock);
	if (letter)
		memcpy(copy, letter, offsetof(struct letter, frame) + letter->len);
	return letter;
}

void mailbox_consume(struct mailbox *box)
{
	pthread_mutex_lock(&box->lock);
	/* Starting over keeps the few letters in use in the cache, and the rest unallocated. */
	if (++box->head == box->tail)
		box->head = box->tail = 0;
	pthread_mutex_unlock(&box->lock);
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

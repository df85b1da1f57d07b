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

void mailbox_wake(struct mailbox *box)
{
	eventfd_write(box->queue.fd, 1);
}

/* With the lock. The caller fills the frame in before unlock_and_wake(). */
static struct mail *append(struct mailbox *box, uint8_t port, uint8_t flags)
{
	struct mail *mail = &box->slots[(box->head + box->count) & (box->size - 1)];

	if (box->count == box->size) {
		counter_inc(&box->overflows);
		return NULL;
	}
	__atomic_store_n(&box->count, box->count + 1, __ATOMIC_RELAXED);
	mail->port = port;
	mail->flags = flags;
	return mail;
}

static void unlock_and_wake(struct mailbox *box)
{
	bool asleep = box->asleep;

	box->asleep = false;
	pthread_mutex_unlock(&box->lock);
	if (asleep)
		mailbox_wake(box);
}

void mailbox_forward(struct mailbox *box, const uint8_t *frame, uint32_t len, uint8_t port,
		     uint8_t flags)
{
	struct mail *mail;

	pthread_mutex_lock(&box->lock);
	mail = append(box, port, flags);
	if (mail) {
		mail->len = len;
		memcpy(mail->frame, frame, len);
	}
	unlock_and_wake(box);
}

static uint32_t room(struct link_queue *queue)
{
	return mailbox_of(queue)->size - counter_read(&mailbox_of(queue)->count);
}

static void append_packet(struct mailbox *box, const struct link_burst *burst,
			  const struct packet *pkt)
{
	struct mail *mail =
		append(box, burst->port,
		       LINK_LOCAL | LINK_UNCOUNTED | (burst->corrupt ? LINK_UNCHECKED : 0));

	if (!mail)
		return;
	mail->len = frame_build(mail->frame, burst->header, &burst->flow, pkt);
	if (burst->capture || burst->corrupt)
		link_seal(burst, mail->frame, mail->len);
	if (burst->capture)
		burst->capture(burst, mail->frame, mail->len);
}

/* What finds no room is counted here, as an overrun. */
static uint32_t transmit(struct link_queue *queue, const struct link_burst *bursts, uint32_t count)
{
	struct mailbox *box = mailbox_of(queue);

	pthread_mutex_lock(&box->lock);
	for (const struct link_burst *burst = bursts; burst < bursts + count; burst++)
		for (uint32_t i = 0; i < burst->count; i++)
			append_packet(box, burst, &burst->packets[i]);
	unlock_and_wake(box);
	return 0;
}

static bool flush(struct link_queue *queue)
{
	return true;
}

/* The owner may read the frames that it has counted without the lock, until it removes them. */
static uint32_t count_mail(struct mailbox *box)
{
	uint32_t count;

	if (mailbox_is_empty(box))
		return 0;
	pthread_mutex_lock(&box->lock);
	box->asleep = false;
	count = box->count;
	pthread_mutex_unlock(&box->lock);
	return count;
}

static void remove_mail(struct mailbox *box, uint32_t count)
{
	pthread_mutex_lock(&box->lock);
	__atomic_store_n(&box->count, box->count - count, __ATOMIC_RELAXED);
	/* Starting over keeps the few slots in use in the cache, and the rest unallocated. */
	box->head = box->count ? (box->head + count) & (box->size - 1) : 0;
	pthread_mutex_unlock(&box->lock);
}

static bool receive(struct link_queue *queue, struct link_frames *to)
{
	struct mailbox *box = mailbox_of(queue);
	uint32_t count = count_mail(box);
	uint8_t *frame;

	while (to->count < count && (frame = link_frames_tail(to))) {
		const struct mail *mail = &box->slots[(box->head + to->count) & (box->size - 1)];

		memcpy(frame, mail->frame, mail->len);
		link_frames_add(to, frame, mail->len, mail->port, mail->flags);
	}
	if (count)
		remove_mail(box, to->count);
	return to->count == count;
}

bool mailbox_take(struct mailbox *box, struct mail *mail)
{
	if (!count_mail(box))
		return false;
	memcpy(mail, &box->slots[box->head],
	       offsetof(struct mail, frame) + box->slots[box->head].len);
	remove_mail(box, 1);
	return true;
}

static uint64_t overruns(struct link_queue *queue)
{
	return counter_read(&mailbox_of(queue)->overflows);
}

static void close_queue(struct link_queue *queue)
{
	close(queue->fd);
	free(mailbox_of(queue)->slots);
}

int mailbox_open(struct mailbox *box, uint32_t size)
{
	static const struct link_ops ops = {
		.room = room,
		.transmit = transmit,
		.flush = flush,
		.receive = receive,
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
	box->slots = reallocarray(NULL, size, sizeof(*box->slots));
	if (box->slots)
		return 0;
	close(box->queue.fd);
	return -ENOMEM;
}

bool mailbox_try_sleep(struct mailbox *box)
{
	bool empty;

	pthread_mutex_lock(&box->lock);
	empty = !box->count;
	box->asleep = empty;
	pthread_mutex_unlock(&box->lock);
	return empty;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/mad_queue.h"

#include <stdlib.h>

#include "net/route.h"

#define SEND_INTERVAL (32 * USEC)
#define SEND_BURST    64
/* One for each id that a user's quota allows. */
#define QUEUE_MAX (1U << 17)
/* Anyone can draw an answer that belongs to no id, so those may not lengthen a long queue. */
#define QUEUE_MAX_WITHOUT_ID 1024U

struct queued_mad {
	struct list node;
	struct path path;
	uint32_t local_id; /* of its id, or 0 */
	uint32_t list;
	uint8_t mad[XROCE_MAD_LEN];
};

static void free_mad(struct mad_queue *queue, struct queued_mad *mad)
{
	cm_dequeued(queue->cm, mad->local_id);
	route_put(mad->path.route);
	list_remove(&mad->node);
	queue->count--;
	free(mad);
}

static struct queued_mad *next_mad(struct mad_queue *queue)
{
	for (uint32_t i = 0; i < MAD_QUEUE_LISTS; i++) {
		struct list *list = &queue->ready[(queue->next_list + i) % MAD_QUEUE_LISTS];

		if (!list_empty(list))
			return list_first(list, struct queued_mad, node);
	}
	return NULL;
}

static bool send_mad(struct mad_queue *queue, const struct queued_mad *mad)
{
	struct packet pkt = mad_packet(mad->mad, queue->psn);

	return queue->host->ops->send_mads(queue->host, &mad->path, &pkt, 1);
}

static void send_due(struct timer *timer)
{
	struct mad_queue *queue = container_of(timer, struct mad_queue, timer);
	struct host *host = queue->host;
	struct queued_mad *mad;

	queue->next_send = max(queue->next_send, host->now);
	while ((mad = next_mad(queue)) &&
	       queue->next_send < host->now + SEND_BURST * SEND_INTERVAL && send_mad(queue, mad)) {
		queue->psn++;
		queue->next_send += SEND_INTERVAL;
		queue->next_list = mad->list + 1;
		free_mad(queue, mad);
	}
	if (!host->ops->flush_mads(host) || mad)
		timer_arm_by(host->timers, timer, host->now + SLICE_GAP);
}

void mad_queue_init(struct mad_queue *queue, struct host *host, struct cm *cm)
{
	*queue = (struct mad_queue){ .host = host, .cm = cm };
	list_init(&queue->unresolved);
	for (uint32_t i = 0; i < MAD_QUEUE_LISTS; i++)
		list_init(&queue->ready[i]);
	timer_init(&queue->timer, send_due);
}

void mad_queue_clear(struct mad_queue *queue)
{
	struct queued_mad *mad;

	list_for_each_safe(mad, &queue->unresolved, node)
		free_mad(queue, mad);
	while ((mad = next_mad(queue)))
		free_mad(queue, mad);
	timer_cancel(queue->host->timers, &queue->timer);
}

void mad_queue_add(struct mad_queue *queue, struct cm_id *id, const struct path *path,
		   const uint8_t bytes[XROCE_MAD_LEN])
{
	struct queued_mad *mad = queue->count < (id ? QUEUE_MAX : QUEUE_MAX_WITHOUT_ID)
					 ? malloc(sizeof(*mad))
					 : NULL;

	if (!mad) {
		counter_inc(&queue->host->counters.mad_drops);
		route_put(path->route);
		return;
	}
	mad->path = *path;
	mad->local_id = id ? id->local_id : 0;
	mad->list = id ? id->uid % MAD_QUEUE_LISTS : 0;
	memcpy(mad->mad, bytes, XROCE_MAD_LEN);
	queue->count++;
	if (id)
		id->queued++;
	if (path->route->state == ROUTE_PENDING) {
		list_append(&queue->unresolved, &mad->node);
		return;
	}
	list_append(&queue->ready[mad->list], &mad->node);
	send_due(&queue->timer);
}

/* If it has failed they are sent all the same, and counted as the device's drops. */
void mad_queue_route_settled(struct mad_queue *queue, const struct route *route)
{
	struct queued_mad *mad;

	list_for_each_safe(mad, &queue->unresolved, node) {
		if (mad->path.route != route)
			continue;
		list_remove(&mad->node);
		list_append(&queue->ready[mad->list], &mad->node);
	}
	send_due(&queue->timer);
}

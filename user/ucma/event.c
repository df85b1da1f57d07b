// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/event.h"

#include <errno.h>
#include <stdlib.h>

#include "base/log.h"

#define MAX_UNREAD_EVENTS 64

/* If the byte cannot be sent, the next event tries again. */
static void enqueue(struct ucma_channel *channel, struct ucma_event *event)
{
	if (!channel->readable)
		channel->readable =
			send(channel->daemon_end, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
	if (!channel->readable)
		log_limited("rdma_cm: cannot wake process %d for an event: %m",
			    channel->file.client->pid);
	list_append(&channel->events, &event->on_channel);
}

static void dequeue(struct ucma_channel *channel, struct ucma_event *event)
{
	char token;

	list_remove(&event->on_channel);
	if (!list_empty(&channel->events))
		return;
	/* This fails only if the byte is not there, as when the client has read it. */
	recv(channel->client_end, &token, 1, MSG_DONTWAIT);
	channel->readable = false;
}

struct ucma_event *ucma_queue_event(struct ucma_id *id, enum cm_event_type type, int status)
{
	struct ucma_event *event = calloc(1, sizeof(*event));

	if (!event) {
		log_limited("rdma_cm: no memory for an event for process %d", ucma_client(id)->pid);
		return NULL;
	}
	event->id = id;
	event->resp.uid = id->uid;
	event->resp.id = id->handle;
	event->resp.event = type;
	event->resp.status = status;
	list_append(&id->events, &event->on_id);
	id->events_unread++;
	enqueue(id->channel, event);
	return event;
}

bool ucma_events_pile_up(const struct ucma_id *id)
{
	return id->events_unread >= MAX_UNREAD_EVENTS;
}

static void free_event(struct ucma_event *event)
{
	struct ucma_id *id = event->id;

	if (event->child && id->cm)
		cm_request_taken(id->cm);
	dequeue(id->channel, event);
	list_remove(&event->on_id);
	id->events_unread--;
	free(event);
}

void ucma_withdraw_events(struct ucma_id *id, const struct ucma_join *join)
{
	struct ucma_event *event;

	list_for_each_safe(event, &id->events, on_id)
		if (!join || event->join == join)
			free_event(event);
}

static void rehome(struct ucma_id *id, struct ucma_channel *to)
{
	list_remove(&id->node);
	list_append(&to->ids, &id->node);
	id->channel = to;
}

void ucma_move_id(struct ucma_id *id, struct ucma_channel *to)
{
	struct ucma_event *event;

	list_for_each(event, &id->events, on_id) {
		dequeue(id->channel, event);
		enqueue(to, event);
		if (event->child)
			rehome(event->child, to);
	}
	rehome(id, to);
}

int ucma_get_event(struct ucma_call *call)
{
	struct ucma_event *event;

	if (list_empty(&call->channel->events))
		return -EAGAIN;
	event = list_first(&call->channel->events, struct ucma_event, on_channel);
	memcpy(&call->out.event, &event->resp, sizeof(event->resp));
	event->id->events_read++;
	if (event->join)
		event->join->events_read++;
	if (event->child)
		event->child->unclaimed = false;
	free_event(event);
	return 0;
}

int ucma_write_event(struct ucma_call *call)
{
	const struct ucma_write_event *in = &call->in.write_event;
	struct ucma_event *event;

	if (in->event != CM_EVENT_USER && in->event != CM_EVENT_INTERNAL)
		return -EINVAL;
	if (ucma_events_pile_up(call->id))
		return -ENOMEM;
	event = ucma_queue_event(call->id, in->event, in->status);
	if (!event)
		return -ENOMEM;
	memcpy(&event->resp.param, &in->arg, sizeof(in->arg));
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Whose turn it is to send. */
#include "transport/internal.h"

void engine_init(struct engine *engine, const struct engine_ops *ops, uint32_t max_in_flight)
{
	memset(engine, 0, sizeof(*engine));
	engine->ops = ops;
	engine->max_in_flight = max_in_flight;
	list_init(&engine->responders);
	list_init(&engine->requesters);
	list_init(&engine->starved);
}

/*
 * Give the QPs on a list one turn each, until a batch has gone. A QP with more to send puts itself
 * back. Turns are never cut short to fit the batch: a whole burst is one read of client memory.
 */
static uint32_t take_turns(struct engine *engine, struct list *list, size_t node_offset,
			   uint32_t (*turn)(struct qp *qp, uint32_t room))
{
	struct list *last = list->prev;
	bool done = list_empty(list);
	uint32_t sent = 0;

	while (!done && !list_empty(list) && sent < BURST_PACKETS) {
		struct list *node = list->next;
		struct qp *qp = (struct qp *)((char *)node - node_offset);

		if (list == &engine->starved && !engine_has_budget(engine))
			break;
		done = node == last;
		list_remove(node);
		dma_forget_read(&engine->dma);
		sent += turn(qp, engine->ops->room(engine, qp));
	}
	return sent;
}

uint32_t engine_run(struct engine *engine)
{
	uint32_t sent;

	/* Data lands before the ACK that vouches for it, and before a READ that may want it. */
	dma_flush(&engine->dma);
	sent = take_turns(engine, &engine->responders, offsetof(struct qp, resp.node), reply_turn);
	sent += take_turns(engine, &engine->requesters, offsetof(struct qp, req.node), sq_turn);
	sent += take_turns(engine, &engine->starved, offsetof(struct qp, req.node),
			   requester_resume);
	return sent;
}

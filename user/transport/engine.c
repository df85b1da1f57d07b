// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Whose turn it is to send. */
#include "transport/engine.h"

#include "transport/lifecycle.h"
#include "transport/requester/requester.h"
#include "transport/requester/timeout.h"
#include "transport/responder/reply.h"
#include "transport/turn.h"

void engine_init(struct engine *engine, const struct engine_ops *ops, struct dma *dma,
		 uint32_t max_in_flight)
{
	memset(engine, 0, sizeof(*engine));
	engine->ops = ops;
	engine->dma = dma;
	engine->budget = engine->max_in_flight = max_in_flight;
	list_init(&engine->responders);
	list_init(&engine->requesters);
	list_init(&engine->ready_peers);
	list_init(&engine->charged);
	for (size_t i = 0; i < PEER_BUCKETS; i++)
		list_init(&engine->peers[i]);
}

void engine_suspend(struct engine *engine, struct memory *mem)
{
	struct qp *qp;

	mem->suspended = true;
	list_init(&mem->parked);
	list_for_each_safe(qp, &engine->charged, cc.charged_node) {
		if (qp->config.mem != mem)
			continue;
		timeout_suspend(qp);
		congestion_release(&qp->cc);
		qp_park(qp);
	}
}

void engine_resume(struct memory *mem)
{
	struct qp *qp;

	mem->suspended = false;
	list_for_each_safe(qp, &mem->parked, parked)
		qp_unpark(qp);
}

/* What a turn returns if the link has no room. */
#define NO_ROOM UINT32_MAX
/* The responses that one turn each of all responders should add up to. */
#define ROUND_PACKETS 2048U

/*
 * Give those on a list one turn each, until enough has gone. One with more to send puts itself
 * back. Turns are never cut short to fit a pass: a whole burst is one read of client memory.
 */
static uint32_t take_turns(struct engine *engine, struct list *list,
			   uint32_t (*turn)(struct engine *engine, struct list *node))
{
	struct list *last = list->prev, *passed = list;
	bool done = list_empty(list);
	uint32_t sent = 0;

	/* After an interruption, last and passed may be gone. */
	while (!done && !engine->interrupted && passed->next != list && sent < BURST_PACKETS) {
		struct list *node = passed->next;
		uint32_t packets;

		if (list == &engine->ready_peers && !engine_has_budget(engine))
			break;
		done = node == last;
		packets = turn(engine, node);
		/* It keeps its place in the list, so that it is first once the link has room. */
		if (packets == NO_ROOM)
			passed = node;
		else
			sent += packets;
	}
	return sent;
}

static uint32_t run_responder(struct qp *qp, uint32_t room)
{
	uint32_t sent = reply_turn(qp, room);

	qp_check_responder(qp);
	return sent;
}

static uint32_t run_requester(struct qp *qp, uint32_t room)
{
	uint32_t sent;

	if (qp->abort_reason)
		qp_abort(qp, qp->abort_reason);
	if (!qp_can_send(qp))
		return 0;
	sent = requester_turn(qp, room);
	qp_check_requester(qp);
	return sent;
}

static uint32_t resume_requester(struct qp *qp, uint32_t room)
{
	uint32_t sent = requester_resume(qp, room);

	qp_check_requester(qp);
	return sent;
}

static uint32_t give_turn(struct engine *engine, struct qp *qp, struct list *node,
			  uint32_t (*turn)(struct qp *qp, uint32_t room))
{
	uint32_t room, sent;

	if (qp_park(qp)) {
		list_remove(node);
		return 0;
	}
	room = engine->ops->room(engine, qp);
	if (!room) {
		engine->tx_full = true;
		return NO_ROOM;
	}
	list_remove(node);
	dma_forget_read(engine->dma);
	sent = turn(qp, room);
	/* It had none of the budget yet when engine_suspend() looked. */
	if (engine->interrupted) {
		timeout_suspend(qp);
		qp_park(qp);
	}
	return sent;
}

/*
 * Any number of hosts can ask for READs at once, and each QP fails unless it hears something within
 * its timeout. So the more responders wait, the shorter their turns. At least one is waiting.
 */
static void begin_round(struct engine *engine)
{
	const struct list *at = engine->responders.next;
	uint32_t count = 1;

	while ((at = at->next) != &engine->responders)
		count++;
	engine->round_left = count;
	engine->reply_quantum = max(ROUND_PACKETS / count, 1U);
}

static uint32_t turn_of_responder(struct engine *engine, struct list *node)
{
	if (!engine->round_left)
		begin_round(engine);
	engine->round_left--;
	return give_turn(engine, container_of(node, struct qp, resp.node), node, run_responder);
}

static uint32_t turn_of_requester(struct engine *engine, struct list *node)
{
	return give_turn(engine, container_of(node, struct qp, req.node), node, run_requester);
}

static uint32_t turn_of_peer(struct engine *engine, struct list *node)
{
	struct peer *peer = container_of(node, struct peer, ready_node);
	uint32_t sent = 0;

	while (!list_empty(&peer->waiting) && peer_is_open(peer) && engine_has_budget(engine) &&
	       sent < BURST_PACKETS && !engine->interrupted) {
		struct qp *qp = list_first(&peer->waiting, struct qp, req.node);
		uint32_t packets = give_turn(engine, qp, &qp->req.node, resume_requester);

		if (packets == NO_ROOM && !sent)
			return NO_ROOM;
		if (packets == NO_ROOM)
			break;
		sent += packets;
	}
	list_remove(node);
	peer_schedule(engine, peer);
	return sent;
}

static uint32_t send_replies(struct engine *engine)
{
	return take_turns(engine, &engine->responders, turn_of_responder);
}

static uint32_t send_requests(struct engine *engine)
{
	/* QPs that wait on a peer go first: they have already been through the requesters' list. */
	uint32_t sent = take_turns(engine, &engine->ready_peers, turn_of_peer);

	return sent + take_turns(engine, &engine->requesters, turn_of_requester);
}

/*
 * Replies go first, since a peer's timer is running for each. But on a full link the first take all
 * the room there is, so then requests go first every other time.
 */
uint32_t engine_run(struct engine *engine)
{
	bool requests_first = engine->requests_first;
	uint32_t sent;

	/* Payload is written before it is acknowledged, and before a READ can return it. */
	dma_flush(engine->dma);
	dma_recycle(engine->dma);
	engine->tx_full = false;
	sent = requests_first ? send_requests(engine) : send_replies(engine);
	sent += requests_first ? send_replies(engine) : send_requests(engine);
	if (sent)
		engine->requests_first = engine->tx_full && !requests_first;
	return sent;
}

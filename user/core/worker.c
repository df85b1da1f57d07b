// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <unistd.h>

#include "uverbs/context.h"

void lane_init(struct lane *lane, struct host *host, const struct engine_ops *ops,
	       uint32_t max_in_flight, int epoll_fd)
{
	*lane = (struct lane){
		.host = host,
		.index = host->lane_count,
		.lock = TICKET_LOCK_INITIALIZER,
		.epoll_fd = epoll_fd,
	};
	engine_init(&lane->engine, ops, &lane->dma, max_in_flight);
	list_init(&lane->watched);
	list_init(&lane->awaited);
	list_init(&lane->backlogged);
	host->lanes[host->lane_count++] = lane;
}

void lane_destroy(struct lane *lane)
{
	table_free(&lane->contexts);
	close(lane->epoll_fd);
}

static void wait_for_lock(struct lane *lane, uint32_t ticket, struct dma *dma)
{
	ticket_wait(&lane->lock, ticket);
	lane->engine.dma = dma;
	lane->engine.now = clock_now();
	notes_apply(&lane->notes);
}

void lane_lock(struct lane *lane, struct dma *dma)
{
	wait_for_lock(lane, ticket_take(&lane->lock), dma);
}

void lane_unlock(struct lane *lane)
{
	notes_apply(&lane->notes);
	lane->engine.interrupted = false;
	ticket_unlock(&lane->lock);
}

void lane_request_pause(struct lane *lane)
{
	if (!lane->pauses)
		lane->ticket = ticket_take(&lane->lock);
}

void lane_await_pause(struct lane *lane)
{
	if (lane->pauses++)
		return;
	wait_for_lock(lane, lane->ticket, &lane->dma);
	lane->host->now = lane->engine.now;
}

void lane_pause(struct lane *lane)
{
	lane_request_pause(lane);
	lane_await_pause(lane);
}

void lane_resume(struct lane *lane)
{
	if (--lane->pauses)
		return;
	lane->host->ops->nudge(lane);
	lane_unlock(lane);
}

struct verbs_qp *lane_find_qp(const struct lane *lane, uint32_t qpn)
{
	return host_find_lane(lane->host, qpn) == lane ? host_find_qp(lane->host, qpn) : NULL;
}

void lane_watch(struct lane *lane, uint32_t index)
{
	struct context *ctx = table_get(&lane->contexts, index);

	if (ctx && !list_linked(&ctx->watched))
		list_append(&lane->watched, &ctx->watched);
}

/* Reading first leaves the cache line shared while nothing is posted. */
static uint64_t take_bits(__u64 *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST)
		       ? __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST)
		       : 0;
}

bool lane_poll_context(struct context *ctx)
{
	struct xroce_doorbell *db = ctx->doorbell;
	bool rang = false;

	for (uint32_t i = 0; i < ARRAY_SIZE(db->summary); i++) {
		for (uint64_t words = take_bits(&db->summary[i]); words; words &= words - 1) {
			uint32_t word = i * 64 + __builtin_ctzll(words);

			for (uint64_t bits = take_bits(&db->posted[word]); bits; bits &= bits - 1) {
				struct verbs_qp *qp = context_get(
					ctx, RESOURCE_QP, word * 64 + __builtin_ctzll(bits));

				if (qp)
					qp_doorbell(&qp->qp);
				rang |= qp != NULL;
			}
		}
	}
	if (rang)
		ctx->rang_at = ctx->lane->batches;
	return rang;
}

bool lane_poll(struct lane *lane)
{
	struct context *ctx;
	bool rang = false;

	list_for_each(ctx, &lane->watched, watched)
		rang |= lane_poll_context(ctx);
	return rang;
}

bool lane_try_sleep(struct lane *lane)
{
	struct context *ctx;

	list_for_each_safe(ctx, &lane->watched, watched) {
		__atomic_store_n(&ctx->doorbell->asleep, 1, __ATOMIC_SEQ_CST);
		if (lane_poll_context(ctx)) {
			__atomic_store_n(&ctx->doorbell->asleep, 0, __ATOMIC_RELAXED);
			return false;
		}
		list_remove(&ctx->watched);
	}
	return true;
}

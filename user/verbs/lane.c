// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "verbs/context.h"

#define CATCH_UP_BATCHES 16

void lane_init(struct lane *lane, const struct engine_ops *ops, uint32_t max_in_flight,
	       int epoll_fd)
{
	engine_init(&lane->engine, ops, &lane->dma, max_in_flight);
	lane->epoll_fd = epoll_fd;
	lane->context_count = 0;
	list_init(&lane->watched);
}

void lane_watch(struct lane *lane, const struct host *host, uint32_t index)
{
	struct context *ctx = table_get(&host->contexts, index);

	if (ctx && ctx->lane == lane && !list_linked(&ctx->watched))
		list_append(&lane->watched, &ctx->watched);
}

/* Reading first leaves the cache line shared while nothing is posted. */
static uint64_t take_bits(__u64 *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST)
		       ? __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST)
		       : 0;
}

static bool poll_context(struct context *ctx)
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
	return rang;
}

bool lane_poll(struct lane *lane)
{
	struct context *ctx;
	bool rang = false;

	list_for_each(ctx, &lane->watched, watched)
		rang |= poll_context(ctx);
	return rang;
}

bool lane_try_sleep(struct lane *lane)
{
	struct context *ctx;

	list_for_each_safe(ctx, &lane->watched, watched) {
		__atomic_store_n(&ctx->doorbell->asleep, 1, __ATOMIC_SEQ_CST);
		if (poll_context(ctx)) {
			__atomic_store_n(&ctx->doorbell->asleep, 0, __ATOMIC_RELAXED);
			return false;
		}
		list_remove(&ctx->watched);
	}
	return true;
}

void lane_catch_up(struct context *ctx)
{
	struct engine *engine = &ctx->lane->engine;

	poll_context(ctx);
	for (int i = 0; i < CATCH_UP_BATCHES && engine_has_work(engine); i++)
		engine_run(engine);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/doorbell.h"

#include "uverbs/qp.h"

void doorbell_watch(struct worker *worker, uint32_t index)
{
	struct context *ctx = table_get(&worker->contexts, index);

	if (ctx)
		context_watch(ctx);
}

/* Reading first leaves the cache line shared while nothing is posted. */
static uint64_t take_bits(__u64 *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST)
		       ? __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST)
		       : 0;
}

bool doorbell_poll(struct context *ctx)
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
		ctx->rang_at = ctx->worker->passes;
	return rang;
}

bool doorbells_poll(struct worker *worker)
{
	struct context *ctx;
	bool rang = false;

	list_for_each(ctx, &worker->watched, watched) {
		/* One that has only had a completion would still make a system call to post. */
		if (__atomic_load_n(&ctx->doorbell->asleep, __ATOMIC_RELAXED))
			__atomic_store_n(&ctx->doorbell->asleep, 0, __ATOMIC_RELAXED);
		rang |= doorbell_poll(ctx);
	}
	return rang;
}

bool doorbells_try_sleep(struct worker *worker)
{
	struct context *ctx;

	list_for_each_safe(ctx, &worker->watched, watched) {
		__atomic_store_n(&ctx->doorbell->asleep, 1, __ATOMIC_SEQ_CST);
		if (doorbell_poll(ctx)) {
			__atomic_store_n(&ctx->doorbell->asleep, 0, __ATOMIC_RELAXED);
			return false;
		}
		context_unwatch(ctx);
	}
	return true;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/suspend.h"

#include "uverbs/doorbell.h"

/* A bound, because a client can keep posting, and a peer can keep a request from being sent. */
#define CATCH_UP_PASSES 16
/* Slow pages add up in a call of several ranges, and the peer hears nothing until it returns. */
#define WARY_ACCESSES 256

static struct context *begin_access(struct memory *memory)
{
	struct context *ctx = container_of(memory, struct context, memory);

	ctx->worker->host->ops->begin_access(ctx);
	return ctx;
}

static size_t read_ranges(struct memory *memory, const struct memory_range *ranges, int range_count,
			  const struct iovec *pieces, int count);

static void end_access(struct context *ctx)
{
	ctx->worker->host->ops->end_access(ctx);
	ctx->memory.vectored = ctx->access->vectored;
	ctx->suspension.wary_accesses -= !!ctx->suspension.wary_accesses;
	ctx->memory.read_ranges =
		ctx->access->read_ranges && !ctx->suspension.wary_accesses ? read_ranges : NULL;
}

static size_t read_memory(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			  int count)
{
	struct context *ctx = begin_access(memory);
	size_t got = ctx->access->read(ctx->access, addr, pieces, count);

	end_access(ctx);
	return got;
}

static size_t read_ranges(struct memory *memory, const struct memory_range *ranges, int range_count,
			  const struct iovec *pieces, int count)
{
	struct context *ctx = begin_access(memory);
	struct memory *access = ctx->access;
	size_t got = 0;

	/* A registration may have changed the way to memory since the last access. */
	if (access->read_ranges)
		got = access->read_ranges(access, ranges, range_count, pieces, count);
	end_access(ctx);
	return got;
}

static size_t write_memory(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			   int count)
{
	struct context *ctx = begin_access(memory);
	size_t written = ctx->access->write(ctx->access, addr, pieces, count);

	end_access(ctx);
	context_note_news(ctx);
	return written;
}

static bool atomic_in_memory(struct memory *memory, uint64_t addr, const struct atomic_op *op,
			     uint64_t *original)
{
	struct context *ctx = begin_access(memory);
	bool done = ctx->access->atomic(ctx->access, addr, op, original);

	end_access(ctx);
	return done;
}

void context_init_memory(struct context *ctx)
{
	ctx->memory = (struct memory){ .read = read_memory,
				       .write = write_memory,
				       .atomic = atomic_in_memory };
	list_init(&ctx->suspension.awaited);
}

static void update(struct context *ctx)
{
	bool suspended = ctx->suspension.stalled || ctx->suspension.held;

	if (suspended == ctx->memory.suspended)
		return;
	/* What was posted meanwhile has had no pass yet. */
	if (!suspended && !list_empty(&ctx->memory.parked))
		ctx->rang_at = ctx->worker->passes;
	if (suspended)
		engine_suspend(&ctx->worker->engine, &ctx->memory);
	else
		engine_resume(&ctx->memory);
	backlog_schedule(ctx);
}

/* An awaited context has had a chance to run. */
static void count_batch(struct context *ctx)
{
	struct suspension *suspension = &ctx->suspension;
	struct host *host = ctx->worker->host;

	if (suspension->batches_left && --suspension->batches_left && worker_has_work(ctx->worker))
		return;
	list_remove(&suspension->awaited);
	suspension->held = true;
	update(ctx);
	host->ops->retry_commands(host);
}

void context_stall(struct context *ctx)
{
	ctx->suspension.stalled = true;
	ctx->suspension.wary_accesses = WARY_ACCESSES;
	update(ctx);
	counter_inc(&ctx->worker->host->counters.memory_stalls);
}

void context_unstall(struct context *ctx)
{
	ctx->suspension.stalled = false;
	update(ctx);
	if (list_linked(&ctx->suspension.awaited))
		count_batch(ctx);
}

void suspensions_end_pass(struct worker *worker)
{
	struct context *ctx;

	worker->passes++;
	list_for_each_safe(ctx, &worker->awaited, suspension.awaited)
		if (!ctx->suspension.stalled)
			count_batch(ctx);
}

static bool must_catch_up(struct context *ctx)
{
	struct worker *worker = ctx->worker;

	doorbell_poll(ctx);
	return ctx->suspension.stalled || ctx->backlog.count ||
	       (engine_has_work(&worker->engine) &&
		worker->passes - ctx->rang_at < CATCH_UP_PASSES);
}

int context_pause(struct context *ctx, bool after_posts)
{
	struct suspension *suspension = &ctx->suspension;

	worker_pause(ctx->worker);
	if (!suspension->held && !list_linked(&suspension->awaited)) {
		suspension->batches_left = after_posts && must_catch_up(ctx) ? CATCH_UP_PASSES : 0;
		if (suspension->stalled || suspension->batches_left)
			list_append(&ctx->worker->awaited, &suspension->awaited);
	}
	if (!list_linked(&suspension->awaited))
		return 0;
	worker_resume(ctx->worker);
	return COMMAND_WAITS;
}

void context_resume(struct context *ctx)
{
	ctx->suspension.held = false;
	update(ctx);
	worker_resume(ctx->worker);
}

void context_hold(struct context *ctx)
{
	ctx->suspension.held = true;
	update(ctx);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Suspending one context while its worker's others run. A context is stalled while a thread is
 * inside a slow access to its memory, and held while a command needs it to itself. Either way its
 * QPs are set aside, and its frames wait in its backlog.
 *
 * Everything here but context_pause() needs the worker's lock.
 */
#ifndef XROCE_UVERBS_SUSPEND_H
#define XROCE_UVERBS_SUSPEND_H

#include "base/list.h"
#include "base/util.h"

struct context;
struct worker;

struct suspension {
	bool stalled, held;
	struct list awaited;	/* on the worker's list */
	uint32_t batches_left;	/* in which to start what was posted before the waiting command */
	uint32_t wary_accesses; /* left since a stall, each of which takes one range */
};

/* Make ctx->memory, which tells the host of each access and passes it on to ctx->procmem. */
void context_init_memory(struct context *ctx);
void context_stall(struct context *ctx);
/* Once the stalled thread has finished with the packet or the turn that it was at. */
void context_unstall(struct context *ctx);

/*
 * Pause the worker for a command, at a point where no access to the context's memory is under way;
 * with after_posts, also where the requests posted so far have been started. Returns 0, or else
 * COMMAND_WAITS with the worker running. The context is then held as soon as it gets to such a
 * point, so the command must come back.
 */
int context_pause(struct context *ctx, bool after_posts);
void context_resume(struct context *ctx);
/* Within a pause: keep the context still until context_resume(), even if the worker runs. */
void context_hold(struct context *ctx);

/* The worker has run a whole pass. */
void suspensions_end_pass(struct worker *worker);

#endif

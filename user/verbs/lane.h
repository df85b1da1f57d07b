/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The verbs contexts that one worker serves. QPs share CQs, SRQs and keys, so a context is never
 * split between workers.
 */
#ifndef XROCE_VERBS_LANE_H
#define XROCE_VERBS_LANE_H

#include "transport/engine.h"

struct context;
struct host;

struct lane {
	struct engine engine;
	struct dma dma;
	/* Doorbells go here, edge-triggered, each with its index in host->contexts as data. */
	int epoll_fd;
	struct list watched; /* contexts that post without a system call, and so must be polled */
	uint32_t context_count;
};

void lane_init(struct lane *lane, const struct engine_ops *ops, uint32_t max_in_flight,
	       int epoll_fd);

/* A doorbell's eventfd was written. The index may be stale. */
void lane_watch(struct lane *lane, const struct host *host, uint32_t index);

/* Hand newly posted work to the transport. Returns whether there was any. */
bool lane_poll(struct lane *lane);

/* Tell clients to use the eventfd again. Returns false if one posted meanwhile. */
bool lane_try_sleep(struct lane *lane);

/* Start what a context has posted so far, for a command that must come after it. */
void lane_catch_up(struct context *ctx);

#endif

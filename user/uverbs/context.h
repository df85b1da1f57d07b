/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An open verbs device. */
#ifndef XROCE_UVERBS_CONTEXT_H
#define XROCE_UVERBS_CONTEXT_H

#include <xroce/doorbell.h>

#include "core/client.h"
#include "core/worker.h"
#include "mem/copier.h"
#include "mem/process_vm.h"
#include "transport/qp.h"
#include "uverbs/arena.h"
#include "uverbs/backlog.h"
#include "uverbs/events.h"
#include "uverbs/suspend.h"

struct context {
	struct file file;
	struct port *port;
	struct worker *worker;
	uint32_t index, worker_index; /* in host->contexts and worker->contexts */
	struct procmem procmem;
	struct process_vm process_vm;
	struct copier copier;
	struct extent *copier_extent; /* NULL until the client asks for a copier */
	uint32_t on_demand_regions;
	struct memory *access; /* of those three, the one in use */
	struct memory memory;  /* the transport's, which watches over each access */
	struct suspension suspension;
	struct backlog backlog;

	struct arena arena;
	struct timer trim; /* on the control thread */
	struct xroce_doorbell *doorbell;
	int doorbell_fd;
	struct list watched;
	uint32_t announced; /* doorbell->worker, as last written */
	bool has_news;	    /* since then */
	uint64_t rang_at;   /* worker->passes when work was last posted */

	struct event_queue async;
	struct key_table keys;
	struct table objects[RESOURCES];       /* by handle, for the kinds that have one */
	uint32_t closing_kind, closing_handle; /* how far closing it has come */
};

extern const struct file_type context_file_type;

/* XROCE_OPEN_DEVICE. */
int context_open(struct client *client, uint32_t device, struct command *cmd);

/* Free the pages of destroyed rings: a slice now, and any others later. */
void context_trim(struct context *ctx);

/* Tell every context of a port about an enum ibv_event_type. */
void contexts_port_event(struct host *host, const struct port *port, uint32_t event);
void contexts_port_deleted(struct host *host, const struct port *port);

static inline struct client *context_client(const struct context *ctx)
{
	return ctx->file.client;
}

static inline struct host *context_host(const struct context *ctx)
{
	return ctx->file.client->host;
}

/* With the worker's lock: have it poll the doorbell until it next sleeps. */
static inline void context_watch(struct context *ctx)
{
	if (list_linked(&ctx->watched))
		return;
	list_append(&ctx->worker->watched, &ctx->watched);
	ctx->worker->watched_count++;
}

static inline void context_unwatch(struct context *ctx)
{
	ctx->worker->watched_count -= list_linked(&ctx->watched);
	list_remove(&ctx->watched);
}

/* Its program may have something to see: a completion, or bytes in its memory. */
static inline void context_note_news(struct context *ctx)
{
	ctx->has_news = true;
	context_watch(ctx);
}

static inline void *context_get(const struct context *ctx, enum resource kind, uint32_t handle)
{
	return table_get(&ctx->objects[kind], handle);
}

#endif

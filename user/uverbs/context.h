/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An open verbs device, and the objects in it. */
#ifndef XROCE_UVERBS_CONTEXT_H
#define XROCE_UVERBS_CONTEXT_H

#include <xroce/doorbell.h>

#include "core/client.h"
#include "core/worker.h"
#include "mem/procmem.h"
#include "transport/qp.h"
#include "uverbs/arena.h"
#include "uverbs/backlog.h"
#include "uverbs/events.h"
#include "uverbs/ring.h"
#include "uverbs/suspend.h"

/* What ibv_query_device() reports, besides the quotas in client.c. */
#define MAX_WR		 32767U
#define MAX_SGE		 32U
#define MAX_INLINE	 512U
#define MAX_CQE		 ((1U << 22) - 1)
#define COMP_VECTORS	 1U
#define MAX_MCAST_GROUPS 1024U
#define MAX_GROUP_QPS	 1024U

struct context {
	struct file file;
	struct port *port;
	struct lane *lane;
	uint32_t index, lane_index; /* in host->contexts and lane->contexts */
	struct procmem procmem;
	struct memory memory;
	struct suspension suspension;
	struct backlog backlog;

	struct arena arena;
	struct xroce_doorbell *doorbell;
	int doorbell_fd;
	struct list watched;
	uint64_t rang_at; /* lane->batches when work was last posted */

	struct event_queue async;
	struct key_table keys;
	struct table objects[RESOURCES];       /* by handle, for the kinds that have one */
	uint32_t closing_kind, closing_handle; /* how far closing it has come */
};

/* Every object begins with this. */
struct object {
	uint32_t handle;
	uint32_t users;	      /* other objects that refer to it */
	uint64_t user_handle; /* what its events carry */
	uint32_t async_events;
};

struct pd {
	struct object obj;
};

/* A region or a window. */
struct verbs_key {
	struct object obj;
	struct pd *pd;
	struct key key;
};

struct channel {
	struct file file;
	uint32_t refs; /* the file and each CQ */
	const struct port *port;
	struct event_queue events;
};

/* The provider reads only the completion. The time fits in the slot's padding, so it is free. */
struct cq_entry {
	struct ib_uverbs_wc wc;
	uint64_t written_at;
};

struct cq {
	struct object obj;
	struct context *ctx;
	struct ring ring;
	struct channel *channel;
	uint32_t comp_events;
	bool overrun;
};

struct srq {
	struct object obj;
	struct pd *pd;
	struct ring ring;
	uint32_t max_sge, limit;
};

struct ah {
	struct object obj;
	struct pd *pd;
	struct path path;
};

struct verbs_qp {
	struct object obj;
	struct context *ctx;
	struct pd *pd;
	struct cq *send_cq, *recv_cq;
	struct srq *srq;
	struct ring sq, rq;
	struct ib_uverbs_qp_dest dest; /* as it was given, for QUERY_QP */
	struct list node;	       /* in host->qp_list */
	uint32_t groups;	       /* attached to */

	struct xroce_qp_stats untallied; /* arrivals that XDP did not count */
	/* What the device's totals include of it, and qp.trace.seen at that time. */
	struct {
		uint64_t seen, rx_packets, rx_bytes;
		struct qp_counters counters;
	} totalled;
	struct qp qp;
};

extern const struct file_type context_file_type;

/* XROCE_OPEN_DEVICE and XROCE_UVERBS. */
int context_open(struct client *client, uint32_t device, struct command *cmd);
int uverbs_command(struct client *client, uint32_t file, struct command *cmd);

static inline struct client *context_client(const struct context *ctx)
{
	return ctx->file.client;
}

static inline struct host *context_host(const struct context *ctx)
{
	return ctx->file.client->host;
}

static inline void *context_get(const struct context *ctx, enum resource kind, uint32_t handle)
{
	return table_get(&ctx->objects[kind], handle);
}

/* Memory that the client can map. Returns 0, or logs the limit and returns -ENOMEM. */
int context_alloc_shared(struct context *ctx, size_t size, struct extent **out);

/* A zeroed object with a handle, charged to the client; or NULL. */
void *object_create(struct context *ctx, enum resource kind, size_t size);
void object_free(struct context *ctx, enum resource kind, struct object *obj);
void object_event(struct context *ctx, struct object *obj, enum ibv_event_type event);

static inline uint32_t object_events_read(struct context *ctx, const struct object *obj)
{
	return event_queue_withdraw(&ctx->async, obj->user_handle, obj->async_events);
}

/* Each destroys an object that nothing refers to any more. */
void verbs_qp_destroy(struct context *ctx, struct object *obj);
void ah_destroy(struct context *ctx, struct object *obj);
void srq_destroy(struct context *ctx, struct object *obj);
void cq_destroy(struct context *ctx, struct object *obj);
void window_destroy(struct context *ctx, struct object *obj);
void region_destroy(struct context *ctx, struct object *obj);
void pd_destroy(struct context *ctx, struct object *obj);

/* The transport's way to a QP's rings (queues.c). */
extern const struct qp_ops verbs_qp_ops;

/* Add a completion and notify if armed. Returns false if the CQ has overrun. */
bool cq_push(struct cq *cq, struct qp *qp, const struct ib_uverbs_wc *wc, bool solicited);
/* End the waits on a client's completion channels for a port that has been deleted. */
void channels_shut_down(struct client *client, const struct port *port);

/*
 * Turn an address vector into a path that holds a ready route. Fails with -EINPROGRESS while the
 * neighbour is being resolved, and otherwise with the cause in why.
 */
int path_resolve(struct port *port, const struct ib_uverbs_ah_attr *attr, struct path *path,
		 char why[QP_TEXT_LEN]);

static inline size_t recv_entry_size(uint32_t max_sge)
{
	return sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge);
}

static inline enum ibv_mtu mtu_to_code(uint32_t bytes)
{
	return bytes ? __builtin_ctz(bytes / 128) : 0;
}

#endif

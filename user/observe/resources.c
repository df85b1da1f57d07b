// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Only the control thread makes, changes and destroys objects, so listing them pauses no worker.
 * The exception is a QP's state and PSNs.
 */
#include "observe/resources.h"

#include "transport/snapshot.h"
#include "uverbs/qp.h"

static void add_pd(struct listing *listing, struct context *ctx, const void *object)
{
	const struct pd *pd = object;
	struct xroce_resource *entry = listing_add(listing, context_client(ctx), pd->obj.number);

	if (entry->hidden)
		return;
	entry->parent = ctx->index;
	entry->pd.users = pd->obj.users;
}

static void add_cq(struct listing *listing, struct context *ctx, const void *object)
{
	const struct cq *cq = object;
	struct xroce_resource *entry = listing_add(listing, context_client(ctx), cq->obj.number);

	if (entry->hidden)
		return;
	entry->parent = ctx->index;
	entry->cq.users = cq->obj.users;
	entry->cq.entries = ring_capacity(&cq->ring);
}

static void add_qp(struct listing *listing, struct context *ctx, const void *object)
{
	const struct verbs_qp *vqp = object;
	const struct qp *qp = &vqp->qp;
	struct xroce_resource *entry = listing_add(listing, context_client(ctx), qp_number(qp));
	struct qp_progress progress = qp_progress(qp);

	entry->type = qp->config.service == XROCE_SERVICE_RC   ? IBV_QPT_RC
		      : qp->config.service == XROCE_SERVICE_UC ? IBV_QPT_UC
							       : IBV_QPT_UD;
	entry->state = qp->attr.state;
	if (entry->hidden)
		return;
	entry->parent = vqp->pd->obj.number;
	entry->qp.peer_qpn = qp->attr.dest_qpn;
	entry->qp.sq_psn = progress.sq_psn;
	entry->qp.rq_psn = progress.rq_psn;
	entry->qp.srq = vqp->srq ? vqp->srq->obj.number : 0;
}

static void add_mr(struct listing *listing, struct context *ctx, const void *object)
{
	const struct verbs_key *mr = object;
	struct xroce_resource *entry = listing_add(listing, context_client(ctx), mr->obj.number);

	if (entry->hidden)
		return;
	entry->parent = mr->pd->obj.number;
	entry->mr.length = mr->key.length;
	/* A key opens the memory to its holder, so Linux too keeps it from the owner's other
	 * processes. */
	entry->mr.has_key = client_is_master(listing->asker);
	entry->mr.key = entry->mr.has_key ? mr->key.value : 0;
}

static void add_srq(struct listing *listing, struct context *ctx, const void *object)
{
	const struct srq *srq = object;
	struct xroce_resource *entry = listing_add(listing, context_client(ctx), srq->obj.number);

	if (!entry->hidden)
		entry->parent = srq->pd->obj.number;
}

static const struct object_kind {
	enum resource resource;
	void (*add)(struct listing *listing, struct context *ctx, const void *object);
} kinds[XROCE_RESOURCE_KINDS] = {
	[XROCE_RESOURCE_PD] = { RESOURCE_PD, add_pd },
	[XROCE_RESOURCE_CQ] = { RESOURCE_CQ, add_cq },
	[XROCE_RESOURCE_QP] = { RESOURCE_QP, add_qp },
	[XROCE_RESOURCE_MR] = { RESOURCE_MR, add_mr },
	[XROCE_RESOURCE_SRQ] = { RESOURCE_SRQ, add_srq },
};

static void list_objects(struct listing *listing, struct context *ctx)
{
	const struct object_kind *kind = &kinds[listing->kind];
	const struct table *table = &ctx->objects[kind->resource];
	bool pauses = kind->resource == RESOURCE_QP;
	uint32_t *handle = &listing->reply->next.handle;

	if (listing->only_count || !table->count) {
		listing->reply->count += table->count;
		return;
	}
	if (pauses)
		worker_pause(ctx->worker);
	for (; *handle < table->size && listing_continues(listing); ++*handle)
		if (table_get(table, *handle))
			kind->add(listing, ctx, table_get(table, *handle));
	if (pauses)
		worker_resume(ctx->worker);
}

void resources_list(struct listing *listing)
{
	const struct table *contexts = &listing->asker->host->contexts;
	struct xroce_resource_position *at = &listing->reply->next;

	for (; at->context < contexts->size && listing_continues(listing);
	     at->context++, at->handle = 0) {
		struct context *ctx = table_get(contexts, at->context);

		if (!ctx || ctx->port != listing->port)
			continue;
		if (listing->kind == XROCE_RESOURCE_CTX)
			listing_add(listing, context_client(ctx), ctx->index);
		else
			list_objects(listing, ctx);
		if (listing->reply->more)
			return;
	}
}

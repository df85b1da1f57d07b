// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/srq.h"

#include <errno.h>

#include "uverbs/device.h"

int uverbs_create_srq(struct call *call)
{
	const struct ib_uverbs_create_srq *cmd = call->in;
	struct ib_uverbs_create_srq_resp *resp = call->out;
	struct rxe_create_srq_resp *driver = call->driver_out;
	struct pd *pd = context_get(call->ctx, RESOURCE_PD, cmd->pd_handle);
	struct srq *srq;

	if (!pd)
		return -ENOENT;
	if (!cmd->max_wr || cmd->max_wr > MAX_WR || cmd->max_sge > MAX_SGE)
		return -EINVAL;
	srq = object_create(call->ctx, RESOURCE_SRQ, sizeof(*srq));
	if (!srq)
		return -ENOMEM;
	srq->obj.user_handle = cmd->user_handle;
	srq->max_sge = max(cmd->max_sge, 1U);
	srq->pd = pd;
	pd->obj.users++;
	if (ring_create(call->ctx, &srq->ring, cmd->max_wr, recv_entry_size(srq->max_sge))) {
		srq_destroy(call->ctx, &srq->obj);
		return -ENOMEM;
	}
	resp->srq_handle = srq->obj.handle;
	resp->max_wr = ring_capacity(&srq->ring);
	resp->max_sge = srq->max_sge;
	driver->mi = srq->ring.where;
	return 0;
}

static int resize(struct call *call, struct srq *srq, uint32_t max_wr)
{
	int err = !max_wr || max_wr > MAX_WR ? -EINVAL
					     : ring_resize(call->ctx, &srq->ring, max_wr, false);

	memcpy(call->cmd->reply, &srq->ring.where, sizeof(srq->ring.where));
	call->cmd->reply_len = sizeof(srq->ring.where);
	return err;
}

int uverbs_modify_srq(struct call *call)
{
	const struct ib_uverbs_modify_srq *cmd = call->in;
	struct srq *srq = context_get(call->ctx, RESOURCE_SRQ, cmd->srq_handle);
	bool resizing = cmd->attr_mask & IBV_SRQ_MAX_WR;
	uint32_t limit;
	int err;

	if (!srq)
		return -ENOENT;
	if (cmd->attr_mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT))
		return -EINVAL;
	limit = cmd->attr_mask & IBV_SRQ_LIMIT ? cmd->srq_limit : srq->limit;
	if (limit > (resizing ? cmd->max_wr : ring_capacity(&srq->ring)))
		return -EINVAL;
	err = resizing ? resize(call, srq, cmd->max_wr) : 0;
	if (!err)
		srq->limit = limit;
	return err;
}

int uverbs_query_srq(struct call *call)
{
	const struct ib_uverbs_query_srq *cmd = call->in;
	struct ib_uverbs_query_srq_resp *resp = call->out;
	const struct srq *srq = context_get(call->ctx, RESOURCE_SRQ, cmd->srq_handle);

	if (!srq)
		return -ENOENT;
	resp->max_wr = ring_capacity(&srq->ring);
	resp->max_sge = srq->max_sge;
	resp->srq_limit = srq->limit;
	return 0;
}

void srq_destroy(struct context *ctx, struct object *obj)
{
	struct srq *srq = container_of(obj, struct srq, obj);

	srq->pd->obj.users--;
	ring_destroy(ctx, &srq->ring);
	object_free(ctx, RESOURCE_SRQ, obj);
}

int uverbs_destroy_srq(struct call *call)
{
	const struct ib_uverbs_destroy_srq *cmd = call->in;
	struct ib_uverbs_destroy_srq_resp *resp = call->out;
	struct srq *srq = context_get(call->ctx, RESOURCE_SRQ, cmd->srq_handle);

	if (!srq)
		return -ENOENT;
	if (srq->obj.users)
		return -EBUSY;
	resp->events_reported =
		object_events_read(call->ctx, &srq->obj, &call->ctx->async, srq->obj.async_events);
	srq_destroy(call->ctx, &srq->obj);
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/qp.h"

#include <errno.h>

#include "net/route.h"
#include "uverbs/device.h"
#include "uverbs/mcast.h"
#include "uverbs/queues.h"

static int find_service(uint8_t qp_type, enum xroce_service *service)
{
	switch (qp_type) {
	case IBV_QPT_RC:
		*service = XROCE_SERVICE_RC;
		return 0;
	case IBV_QPT_UC:
		*service = XROCE_SERVICE_UC;
		return 0;
	case IBV_QPT_UD:
		*service = XROCE_SERVICE_UD;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static bool within_limits(const struct ib_uverbs_ex_create_qp *cmd)
{
	return cmd->max_send_wr <= MAX_WR && cmd->max_send_sge <= MAX_SGE &&
	       cmd->max_inline_data <= MAX_INLINE &&
	       (cmd->is_srq || (cmd->max_recv_wr <= MAX_WR && cmd->max_recv_sge <= MAX_SGE));
}

static int find_objects(struct verbs_qp *qp, const struct ib_uverbs_ex_create_qp *cmd)
{
	qp->pd = context_get(qp->ctx, RESOURCE_PD, cmd->pd_handle);
	qp->send_cq = context_get(qp->ctx, RESOURCE_CQ, cmd->send_cq_handle);
	qp->recv_cq = context_get(qp->ctx, RESOURCE_CQ, cmd->recv_cq_handle);
	qp->srq = cmd->is_srq ? context_get(qp->ctx, RESOURCE_SRQ, cmd->srq_handle) : NULL;
	return qp->pd && qp->send_cq && qp->recv_cq && (qp->srq || !cmd->is_srq) ? 0 : -ENOENT;
}

static void count_users(struct verbs_qp *qp, int change)
{
	qp->pd->obj.users += change;
	qp->send_cq->obj.users += change;
	qp->recv_cq->obj.users += change;
	if (qp->srq)
		qp->srq->obj.users += change;
}

static int create_queues(struct verbs_qp *qp, const struct ib_uverbs_ex_create_qp *cmd,
			 struct qp_config *config)
{
	int err;

	/* SGEs and inline data share a slot, so room for the one is room for the other. */
	config->max_send_sge = max(cmd->max_send_sge, 1U);
	config->max_inline =
		max(cmd->max_inline_data, config->max_send_sge * (uint32_t)sizeof(struct rxe_sge));
	config->max_recv_sge = qp->srq ? qp->srq->max_sge : max(cmd->max_recv_sge, 1U);

	err = ring_create(qp->ctx, &qp->sq, cmd->max_send_wr,
			  sizeof(struct rxe_send_wqe) + config->max_inline);
	if (!err && !qp->srq)
		err = ring_create(qp->ctx, &qp->rq, cmd->max_recv_wr,
				  recv_entry_size(config->max_recv_sge));
	config->send_depth = ring_capacity(&qp->sq);
	config->recv_depth = ring_capacity(&qp->rq);
	return err;
}

static int start_transport(struct verbs_qp *qp, struct qp_config *config)
{
	struct context *ctx = qp->ctx;
	int qpn = qp_table_choose_qpn(context_host(ctx)), err;

	if (qpn < 0)
		return qpn;
	config->ops = &verbs_qp_ops;
	config->engine = &ctx->worker->engine;
	config->mem = &ctx->memory;
	config->keys = (struct key_scope){ &ctx->keys, qp->pd, qpn };
	config->recv_pd = qp->srq ? qp->srq->pd : qp->pd;
	err = qp_init(&qp->qp, config);
	if (err)
		return err;
	qp->entry = (struct qp_entry){ .qp = &qp->qp,
				       .client = context_client(ctx),
				       .port = ctx->port,
				       .worker = ctx->worker };
	err = qp_table_add(context_host(ctx), &qp->entry);
	if (err)
		qp_destroy(&qp->qp);
	return err;
}

static void free_qp(struct verbs_qp *qp)
{
	ring_destroy(qp->ctx, &qp->sq);
	ring_destroy(qp->ctx, &qp->rq);
	object_free(qp->ctx, RESOURCE_QP, &qp->obj);
}

static void describe(const struct verbs_qp *qp, struct call *call)
{
	const struct qp_config *config = &qp->qp.config;
	struct ib_uverbs_create_qp_resp *resp = call->out;
	struct rxe_create_qp_resp *driver = call->driver_out;

	resp->qp_handle = qp->obj.handle;
	resp->qpn = qp_number(&qp->qp);
	resp->max_send_wr = config->send_depth;
	resp->max_recv_wr = config->recv_depth;
	resp->max_send_sge = config->max_send_sge;
	resp->max_recv_sge = qp->srq ? 0 : config->max_recv_sge;
	resp->max_inline_data = config->max_inline;
	driver->sq_mi = qp->sq.where;
	driver->rq_mi = qp->rq.where;
}

static int create_qp(struct call *call, const struct ib_uverbs_ex_create_qp *cmd)
{
	struct qp_config config = { .signal_all = cmd->sq_sig_all, .has_srq = cmd->is_srq };
	int err = within_limits(cmd) ? find_service(cmd->qp_type, &config.service) : -EINVAL;
	struct verbs_qp *qp;

	if (err == -EOPNOTSUPP)
		client_explain(context_client(call->ctx),
			       "xroce has RC, UC and UD QPs, and no XRC or raw packet QPs");
	else if (err)
		client_explain(
			context_client(call->ctx),
			"a queue holds at most %u requests, each with %u SGEs or %u inline bytes",
			MAX_WR, MAX_SGE, MAX_INLINE);
	if (err)
		return err;
	qp = object_create(call->ctx, RESOURCE_QP, sizeof(*qp));
	if (!qp)
		return -ENOMEM;
	qp->ctx = call->ctx;
	list_init(&qp->attachments);
	qp->obj.user_handle = cmd->user_handle;
	err = find_objects(qp, cmd);
	if (!err)
		err = create_queues(qp, cmd, &config);
	if (!err)
		err = start_transport(qp, &config);
	if (err) {
		free_qp(qp);
		return err;
	}
	count_users(qp, 1);
	qp->ctx->doorbell->qp_state[qp->obj.handle] = XROCE_QPS_RESET;
	describe(qp, call);
	return 0;
}

int uverbs_create_qp(struct call *call)
{
	const struct ib_uverbs_create_qp *cmd = call->in;
	struct ib_uverbs_ex_create_qp ex = { 0 };

	/* The extended command begins with the plain one, less its response pointer. */
	memcpy(&ex, (const char *)cmd + sizeof(cmd->response), offsetof(typeof(ex), comp_mask));
	return create_qp(call, &ex);
}

int uverbs_ex_create_qp(struct call *call)
{
	const struct ib_uverbs_ex_create_qp *cmd = call->in;
	struct ib_uverbs_ex_create_qp_resp *resp = call->out;

	resp->response_length = sizeof(*resp);
	return cmd->comp_mask || cmd->create_flags ? -EOPNOTSUPP : create_qp(call, cmd);
}

void verbs_qp_destroy(struct context *ctx, struct object *obj)
{
	struct verbs_qp *qp = container_of(obj, struct verbs_qp, obj);

	if (!list_empty(&qp->attachments)) {
		context_hold(ctx);
		worker_resume(ctx->worker);
		group_detach_all(qp);
		worker_pause(ctx->worker);
	}
	qp_stop(&qp->qp);
	qp_table_remove(context_host(ctx), &qp->entry);
	qp_destroy(&qp->qp);
	if (qp->qp.attr.path.route)
		route_put(qp->qp.attr.path.route);
	count_users(qp, -1);
	free_qp(qp);
}

int uverbs_destroy_qp(struct call *call)
{
	const struct ib_uverbs_destroy_qp *cmd = call->in;
	struct ib_uverbs_destroy_qp_resp *resp = call->out;
	struct verbs_qp *qp = context_get(call->ctx, RESOURCE_QP, cmd->qp_handle);

	if (!qp)
		return -ENOENT;
	if (!list_empty(&qp->attachments))
		return -EBUSY;
	resp->events_reported =
		object_events_read(call->ctx, &qp->obj, &call->ctx->async, qp->obj.async_events);
	verbs_qp_destroy(call->ctx, &qp->obj);
	return 0;
}

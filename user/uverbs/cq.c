// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/cq.h"

#include <errno.h>
#include <stdlib.h>

#include "uverbs/device.h"

static void channel_put(struct channel *channel)
{
	if (--channel->refs)
		return;
	event_queue_close(&channel->events);
	client_uncharge(channel->file.client, RESOURCE_CHANNEL, 1);
	free(channel);
}

static int channel_close(struct file *file)
{
	channel_put(container_of(file, struct channel, file));
	return 0;
}

static const struct file_type channel_file_type = { .close = channel_close };

int uverbs_create_comp_channel(struct call *call)
{
	struct ib_uverbs_create_comp_channel_resp *resp = call->out;
	struct client *client = context_client(call->ctx);
	struct channel *channel;
	int err;

	if (client_charge(client, RESOURCE_CHANNEL, 1))
		return -ENOMEM;
	channel = calloc(1, sizeof(*channel));
	err = channel ? event_queue_open(&channel->events, sizeof(struct ib_uverbs_comp_event_desc),
					 call->ctx->worker)
		      : -ENOMEM;
	if (err) {
		free(channel);
		client_uncharge(client, RESOURCE_CHANNEL, 1);
		return err;
	}
	channel->refs = 1;
	channel->port = call->ctx->port;
	if (!channel->port->netdev.present)
		event_queue_shut_down(&channel->events);
	channel->file.client = client;
	err = client_add_file(client, &channel->file, &channel_file_type);
	if (err) {
		channel_put(channel);
		return err;
	}
	resp->fd = channel->file.number;
	call->cmd->fds_out =
		(struct message_fds){ .fd = { channel->events.client_fd }, .count = 1 };
	return 0;
}

void channels_shut_down(struct client *client, const struct port *port)
{
	struct file *file;

	table_for_each(file, &client->files) {
		struct channel *channel = container_of(file, struct channel, file);

		if (file->type == &channel_file_type && channel->port == port &&
		    !channel->events.shut_down)
			event_queue_shut_down(&channel->events);
	}
}

/* A channel is written by one worker only, so it must be from a context on the same worker. */
static struct channel *find_channel(const struct context *ctx, uint32_t number)
{
	struct file *file = client_file(context_client(ctx), number, &channel_file_type);
	struct channel *channel = file ? container_of(file, struct channel, file) : NULL;

	return channel && channel->events.worker == ctx->worker ? channel : NULL;
}

static int create_cq(struct call *call, const struct ib_uverbs_ex_create_cq *cmd)
{
	struct ib_uverbs_create_cq_resp *resp = call->out;
	struct rxe_create_cq_resp *driver = call->driver_out;
	struct context *ctx = call->ctx;
	struct channel *channel = find_channel(ctx, cmd->comp_channel);
	struct cq *cq;

	if (!cmd->cqe || cmd->cqe > MAX_CQE || cmd->comp_vector >= COMP_VECTORS ||
	    (cmd->comp_channel >= 0 && !channel))
		return -EINVAL;
	cq = object_create(ctx, RESOURCE_CQ, sizeof(*cq));
	if (!cq)
		return -ENOMEM;
	if (ring_create(ctx, &cq->ring, cmd->cqe, sizeof(struct cq_entry))) {
		cq_destroy(ctx, &cq->obj);
		return -ENOMEM;
	}
	cq->ctx = ctx;
	cq->obj.user_handle = cmd->user_handle;
	cq->channel = channel;
	if (channel)
		channel->refs++;
	ctx->doorbell->cq_arm[cq->obj.handle] = XROCE_CQ_DISARMED;

	resp->cq_handle = cq->obj.handle;
	resp->cqe = ring_capacity(&cq->ring);
	driver->mi = cq->ring.where;
	return 0;
}

int uverbs_create_cq(struct call *call)
{
	const struct ib_uverbs_create_cq *cmd = call->in;
	struct ib_uverbs_ex_create_cq ex = {
		.user_handle = cmd->user_handle,
		.cqe = cmd->cqe,
		.comp_vector = cmd->comp_vector,
		.comp_channel = cmd->comp_channel,
	};

	return create_cq(call, &ex);
}

int uverbs_ex_create_cq(struct call *call)
{
	const struct ib_uverbs_ex_create_cq *cmd = call->in;
	struct ib_uverbs_ex_create_cq_resp *resp = call->out;

	resp->response_length = sizeof(*resp);
	if (cmd->comp_mask || cmd->reserved)
		return -EINVAL;
	return cmd->flags ? -EOPNOTSUPP : create_cq(call, cmd);
}

int uverbs_enable_timestamps(struct call *call)
{
	const struct xroce_enable_timestamps *cmd = call->in;
	struct cq *cq = context_get(call->ctx, RESOURCE_CQ, cmd->cq_handle);

	if (!cq)
		return -EINVAL;
	cq->has_timestamps = true;
	return 0;
}

int uverbs_discard_completions(struct call *call)
{
	const struct xroce_discard_completions *cmd = call->in;
	struct xroce_discard_completions_resp *resp = call->out;
	struct cq *cq = context_get(call->ctx, RESOURCE_CQ, cmd->cq_handle);

	if (!cq)
		return -EINVAL;
	for (uint32_t back = ring_unpolled(&cq->ring); back; back--) {
		struct cq_entry *entry =
			ring_slot(&cq->ring, (cq->ring.index - back) & cq->ring.mask);

		if (entry->wc.qp_num == cmd->qpn) {
			entry->wc.reserved = 1;
			resp->count++;
		}
	}
	return 0;
}

int uverbs_resize_cq(struct call *call)
{
	const struct ib_uverbs_resize_cq *cmd = call->in;
	struct ib_uverbs_resize_cq_resp *resp = call->out;
	struct rxe_resize_cq_resp *driver = call->driver_out;
	struct cq *cq = context_get(call->ctx, RESOURCE_CQ, cmd->cq_handle);
	int err;

	if (!cq)
		return -ENOENT;
	if (!cmd->cqe || cmd->cqe > MAX_CQE)
		return -EINVAL;
	err = ring_resize(call->ctx, &cq->ring, cmd->cqe, true);
	resp->cqe = ring_capacity(&cq->ring);
	driver->mi = cq->ring.where;
	return err;
}

void cq_destroy(struct context *ctx, struct object *obj)
{
	struct cq *cq = container_of(obj, struct cq, obj);

	/* Closing a socket that the client shares can wait. */
	if (cq->channel && cq->channel->refs == 1) {
		context_hold(ctx);
		worker_resume(ctx->worker);
		channel_put(cq->channel);
		worker_pause(ctx->worker);
	} else if (cq->channel) {
		channel_put(cq->channel);
	}
	ring_destroy(ctx, &cq->ring);
	object_free(ctx, RESOURCE_CQ, obj);
}

int uverbs_destroy_cq(struct call *call)
{
	const struct ib_uverbs_destroy_cq *cmd = call->in;
	struct ib_uverbs_destroy_cq_resp *resp = call->out;
	struct cq *cq = context_get(call->ctx, RESOURCE_CQ, cmd->cq_handle);

	if (!cq)
		return -ENOENT;
	if (cq->obj.users)
		return -EBUSY;
	/* The library waits until this many have been acknowledged. */
	if (cq->channel)
		resp->comp_events_reported = object_events_read(
			call->ctx, &cq->obj, &cq->channel->events, cq->comp_events);
	resp->async_events_reported =
		object_events_read(call->ctx, &cq->obj, &call->ctx->async, cq->obj.async_events);
	cq_destroy(call->ctx, &cq->obj);
	return 0;
}

/* The client arms and then polls; we publish and then look. One of us sees the other. */
static void notify(struct cq *cq, struct qp *qp, bool solicited)
{
	__u8 *arm = &cq->ctx->doorbell->cq_arm[cq->obj.handle];
	uint8_t wanted = XROCE_CQ_ARM_NEXT | (solicited ? XROCE_CQ_ARM_SOLICITED : 0);

	if (!(__atomic_fetch_or(arm, 0, __ATOMIC_SEQ_CST) & wanted))
		return;
	__atomic_store_n(arm, XROCE_CQ_DISARMED, __ATOMIC_SEQ_CST);
	cq->comp_events += event_queue_push(&cq->channel->events, cq->obj.user_handle, 0);
	qp_trace(qp, XROCE_TRACE_NOTIFY, 0, cq->obj.handle, 0);
}

bool cq_push(struct cq *cq, struct qp *qp, const struct ib_uverbs_wc *wc, bool solicited)
{
	struct cq_entry *slot = ring_reserve(&cq->ring);

	if (!slot && !cq->overrun)
		object_event(cq->ctx, &cq->obj, IBV_EVENT_CQ_ERR);
	cq->overrun = !slot;
	if (!slot)
		return false;
	slot->wc = *wc;
	slot->written_at = cq->has_timestamps ? clock_now() : qp->config.engine->now;
	if (cq->has_timestamps)
		slot->wallclock = clock_read(CLOCK_REALTIME);
	ring_produce(&cq->ring);
	context_note_news(cq->ctx);
	if (cq->channel)
		notify(cq, qp, solicited || wc->status != IBV_WC_SUCCESS);
	return true;
}

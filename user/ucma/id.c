// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/id.h"

#include <errno.h>
#include <stdlib.h>

#include "ucma/addr.h"
#include "ucma/event.h"
#include "ucma/mcast.h"

#define MAX_ACK_TIMEOUT 31

struct ucma_id *ucma_find_id(const struct ucma_channel *channel, uint32_t handle)
{
	struct ucma_id *id = table_get(&channel->ucma->ids, handle);

	return id && id->channel == channel && !id->unclaimed ? id : NULL;
}

struct ucma_id *ucma_new_id(struct ucma_channel *channel)
{
	struct ucma_id *id;
	int handle;

	if (client_charge(channel->file.client, RESOURCE_CM_ID, 1))
		return NULL;
	id = calloc(1, sizeof(*id));
	handle = id ? table_add(&channel->ucma->ids, id) : -ENOMEM;
	if (handle < 0) {
		free(id);
		client_uncharge(channel->file.client, RESOURCE_CM_ID, 1);
		return NULL;
	}
	id->handle = handle;
	id->channel = channel;
	list_append(&channel->ids, &id->node);
	list_init(&id->resolving);
	list_init(&id->events);
	list_init(&id->joins);
	timer_init(&id->resolve_timer, ucma_resolve_expire);
	return id;
}

void ucma_retire_id(struct ucma_id *id)
{
	if (id->cm)
		cm_destroy_id(id->cm);
	id->cm = NULL;
	ucma_resolve_stop(id);
	if (id->route)
		route_put(id->route);
	id->route = NULL;
}

void ucma_drop_events(struct ucma_id *id)
{
	struct ucma_event *event;

	list_for_each(event, &id->events, on_id)
		if (event->child)
			ucma_free_id(event->child);
	ucma_withdraw_events(id, NULL);
}

void ucma_free_id(struct ucma_id *id)
{
	struct ucma_join *join;

	ucma_drop_events(id);
	list_for_each_safe(join, &id->joins, node)
		ucma_free_join(join);
	ucma_retire_id(id);
	list_remove(&id->node);
	table_remove(&id->channel->ucma->ids, id->handle);
	client_uncharge(ucma_client(id), RESOURCE_CM_ID, 1);
	free(id);
}

int ucma_create_id(struct ucma_call *call)
{
	uint16_t space = call->in.create.ps;
	struct ucma_id *id;

	if (space == RDMA_PS_IB || space == RDMA_PS_IPOIB)
		return -EOPNOTSUPP;
	if (space != CM_PS_TCP && space != CM_PS_UDP)
		return -EINVAL;
	id = ucma_new_id(call->channel);
	if (!id)
		return -ENOMEM;
	id->uid = call->in.create.uid;
	id->tos = call->channel->ucma->host->default_tos;
	id->cm = cm_create_id(&call->channel->ucma->cm, space, id);
	if (!id->cm) {
		ucma_free_id(id);
		return -ENOMEM;
	}
	id->cm->uid = ucma_client(id)->uid;
	call->out.number = id->handle;
	return 0;
}

int ucma_destroy_id(struct ucma_call *call)
{
	struct ucma_id *id = ucma_find_id(call->channel, call->in.destroy.id);

	if (!id)
		return -ENOENT;
	call->out.number = id->events_read;
	ucma_free_id(id);
	return 0;
}

static int set_byte_option(struct ucma_id *id, uint32_t name, uint8_t value)
{
	if (name == RDMA_OPTION_ID_TOS) {
		id->tos = value;
		return 0;
	}
	if (id->cm->space != CM_PS_TCP || value > MAX_ACK_TIMEOUT)
		return -EINVAL;
	id->ack_timeout = value;
	id->has_ack_timeout = true;
	return 0;
}

static int set_flag_option(struct ucma_id *id, uint32_t name, bool value)
{
	struct cm_id *cm = id->cm;

	if (name == RDMA_OPTION_ID_AFONLY) {
		if (cm->state > CM_BOUND || id->stage != UCMA_UNRESOLVED)
			return -EINVAL;
		cm->af_only = value;
	} else {
		if (value ? cm->state == CM_LISTEN : cm->state != CM_IDLE)
			return -EINVAL;
		cm->reuse_addr = value;
	}
	return 0;
}

int ucma_set_option(struct ucma_call *call)
{
	const struct rdma_ucm_set_option *option = &call->in.option;

	/* Path records come from a subnet administrator, which RoCE lacks. */
	if (option->level == RDMA_OPTION_IB && option->optname == RDMA_OPTION_IB_PATH)
		return -EOPNOTSUPP;
	if (option->level != RDMA_OPTION_ID)
		return -ENOSYS;
	switch (option->optname) {
	case RDMA_OPTION_ID_TOS:
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		if (option->optlen != sizeof(call->in.value.byte))
			return -EINVAL;
		return set_byte_option(call->id, option->optname, call->in.value.byte);
	case RDMA_OPTION_ID_REUSEADDR:
	case RDMA_OPTION_ID_AFONLY:
		if (option->optlen != sizeof(call->in.value.flag))
			return -EINVAL;
		return set_flag_option(call->id, option->optname, call->in.value.flag);
	default:
		return -ENOSYS;
	}
}

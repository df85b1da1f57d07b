// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Event channels, and the ids on them. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "ucma/state.h"

#define MAX_ACK_TIMEOUT 31

static void abandon_channel(struct file *file)
{
	struct ucma_channel *channel = container_of(file, struct ucma_channel, file);
	struct ucma_id *id;

	list_for_each(id, &channel->ids, node)
		if (id->cm)
			cm_release_port(id->cm);
}

static int close_channel(struct file *file)
{
	struct ucma_channel *channel = container_of(file, struct ucma_channel, file);
	uint64_t deadline = clock_now() + SLICE_TIME;

	while (!list_empty(&channel->ids)) {
		/* First the unread requests, whose ids go with them. */
		if (!list_empty(&channel->events))
			ucma_withdraw_events(
				list_first(&channel->events, struct ucma_event, on_channel)->id,
				NULL);
		else
			ucma_free_id(list_first(&channel->ids, struct ucma_id, node));
		if (clock_now() >= deadline)
			return COMMAND_CONTINUES;
	}
	close(channel->client_end);
	close(channel->daemon_end);
	client_uncharge(file->client, RESOURCE_CHANNEL, 1);
	free(channel);
	return 0;
}

static const struct file_type channel_type = { .close = close_channel, .abandon = abandon_channel };

struct ucma_channel *ucma_find_channel(const struct client *client, uint32_t file)
{
	struct file *found = client_file(client, file, &channel_type);

	return found ? container_of(found, struct ucma_channel, file) : NULL;
}

static int open_sockets(struct ucma_channel *channel)
{
	int ends[2];

	/* A stream wakes every thread that peeks at it; a datagram would wake only one. */
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	channel->client_end = ends[0];
	channel->daemon_end = ends[1];
	/* Nobody would read what a client wrote. */
	shutdown(channel->daemon_end, SHUT_RD);
	return 0;
}

int ucma_open(struct client *client, struct command *cmd)
{
	struct ucma_channel *channel;
	int err = client_charge(client, RESOURCE_CHANNEL, 1);

	if (err)
		return err;
	channel = calloc(1, sizeof(*channel));
	err = channel ? open_sockets(channel) : -ENOMEM;
	if (err) {
		free(channel);
		client_uncharge(client, RESOURCE_CHANNEL, 1);
		return err;
	}
	channel->ucma = client->host->ucma;
	list_init(&channel->ids);
	list_init(&channel->events);
	err = client_add_file(client, &channel->file, &channel_type);
	if (err < 0) {
		channel->file.client = client;
		close_channel(&channel->file);
		return err;
	}
	cmd->value = channel->file.number;
	cmd->fds_out = (struct message_fds){ .fd = { channel->client_end }, .count = 1 };
	return 0;
}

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

void ucma_free_id(struct ucma_id *id)
{
	struct ucma_join *join;

	ucma_withdraw_events(id, NULL);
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
	id->cm = cm_create_id(&call->channel->ucma->cm, space, id);
	if (!id->cm) {
		ucma_free_id(id);
		return -ENOMEM;
	}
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

/* The command arrives on the new channel. */
int ucma_migrate_id(struct ucma_call *call)
{
	struct ucma_channel *from =
		ucma_find_channel(call->channel->file.client, call->in.migrate.fd);
	struct ucma_id *id = from ? ucma_find_id(from, call->in.migrate.id) : NULL;

	if (!id)
		return -ENOENT;
	ucma_move_id(id, call->channel);
	call->out.number = id->events_read;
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

static int set_flag_option(struct cm_id *id, uint32_t name, bool value)
{
	if (name == RDMA_OPTION_ID_AFONLY) {
		if (id->state > CM_BOUND)
			return -EINVAL;
		id->af_only = value;
	} else {
		if (value ? id->state == CM_LISTEN : id->state != CM_IDLE)
			return -EINVAL;
		id->reuse_addr = value;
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
		return set_flag_option(call->id->cm, option->optname, call->in.value.flag);
	default:
		return -ENOSYS;
	}
}

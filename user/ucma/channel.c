// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "ucma/event.h"
#include "ucma/id.h"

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
			ucma_drop_events(
				list_first(&channel->events, struct ucma_event, on_channel)->id);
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

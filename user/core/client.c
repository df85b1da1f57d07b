// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/client.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <xroce/doorbell.h>

#include "base/log.h"
#include "core/account.h"

/* Of files that close first. By then the last ACKs have left, and peers need not wait for more. */
#define HEAD_START (20 * MSEC)

const uint64_t resource_limit[RESOURCES] = {
	[RESOURCE_CONTEXT] = 128,     [RESOURCE_CHANNEL] = 4096,
	[RESOURCE_PD] = 65536,	      [RESOURCE_MR] = 262144,
	[RESOURCE_MW] = 262144,	      [RESOURCE_CQ] = XROCE_MAX_CQ,
	[RESOURCE_QP] = XROCE_MAX_QP, [RESOURCE_SRQ] = 16384,
	[RESOURCE_AH] = 262144,	      [RESOURCE_MCAST] = 8192,
	[RESOURCE_CM_ID] = 32768,     [RESOURCE_RING_BYTES] = RING_BYTES_MAX,
};

static const char *const resource_name[RESOURCES] = {
	[RESOURCE_CONTEXT] = "open devices",
	[RESOURCE_CHANNEL] = "event channels and persistent regions",
	[RESOURCE_PD] = "protection domains",
	[RESOURCE_MR] = "memory regions",
	[RESOURCE_MW] = "memory windows",
	[RESOURCE_CQ] = "completion queues",
	[RESOURCE_QP] = "queue pairs",
	[RESOURCE_SRQ] = "shared receive queues",
	[RESOURCE_AH] = "address handles",
	[RESOURCE_MCAST] = "multicast attachments",
	[RESOURCE_CM_ID] = "rdma_cm ids",
	[RESOURCE_RING_BYTES] = "bytes of queues",
};

void client_explain(struct client *client, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(client->cause, sizeof(client->cause), fmt, args);
	va_end(args);
}

int client_charge(struct client *client, enum resource resource, uint64_t amount)
{
	if (amount > resource_limit[resource] - client->used[resource]) {
		client_explain(client, "process %d has reached its quota of %" PRIu64 " %s",
			       client->pid, resource_limit[resource], resource_name[resource]);
		log_limited("%s", client->cause);
		return -ENOMEM;
	}
	if (client->account && !account_has_room(client->account, resource, amount)) {
		client_explain(
			client,
			"process %d: the processes of user %u have reached their joint quota of %s",
			client->pid, client->uid, resource_name[resource]);
		log_limited("%s", client->cause);
		return -ENOMEM;
	}
	client->used[resource] += amount;
	if (client->account)
		client->account->used[resource] += amount;
	return 0;
}

void client_uncharge(struct client *client, enum resource resource, uint64_t amount)
{
	client->used[resource] -= amount;
	if (client->account)
		client->account->used[resource] -= amount;
}

/* 0 if fd is no socket. */
static uint64_t namespace_of(int fd)
{
	uint64_t cookie;

	return getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &(socklen_t){ sizeof(cookie) })
		       ? 0
		       : cookie;
}

static int socket_option(int fd, int name)
{
	int value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) }) ? -1 : value;
}

bool client_is_master(const struct client *client)
{
	return client->is_root || (client->uid && client->account->unlimited);
}

/* The kernel made that socket only for a thread with the capability in this network namespace. */
bool client_has_net_raw(const struct client *client, const struct command *cmd)
{
	int fd = cmd->fds_in.fd[0];

	if (client_is_master(client))
		return true;
	return cmd->fds_in.count && socket_option(fd, SO_DOMAIN) == AF_INET &&
	       socket_option(fd, SO_TYPE) == SOCK_RAW && namespace_of(fd) &&
	       namespace_of(fd) == namespace_of(net_event_fd(client->host->net));
}

int client_add_file(struct client *client, struct file *file, const struct file_type *type)
{
	int slot = table_add(&client->files, file);

	if (slot < 0)
		return slot;
	*file = (struct file){ type, client, slot + 1 };
	return 0;
}

struct file *client_file(const struct client *client, uint32_t number, const struct file_type *type)
{
	struct file *file = table_get(&client->files, number - 1);

	return file && file->type == type ? file : NULL;
}

int client_close_file(struct client *client, uint32_t number)
{
	struct file *file = table_get(&client->files, number - 1);
	int err = file ? file->type->close(file) : -EBADF;

	if (!err)
		table_remove(&client->files, number - 1);
	return err;
}

void client_abandon(struct client *client)
{
	struct file *file;

	client->abandoned_at = clock_now();
	table_for_each(file, &client->files)
		if (file->type->abandon)
			file->type->abandon(file);
}

static int close_files(struct client *client, bool first, uint64_t deadline)
{
	struct file *file;

	table_for_each(file, &client->files) {
		int err;

		if (file->type->closes_first != first)
			continue;
		err = clock_now() < deadline ? client_close_file(client, file->number)
					     : COMMAND_CONTINUES;
		if (err)
			return err;
	}
	return 0;
}

int client_close_all(struct client *client)
{
	uint64_t now = clock_now(), deadline = now + SLICE_TIME;
	bool first = now - client->abandoned_at < HEAD_START;
	int err = close_files(client, first, deadline) ?: close_files(client, !first, deadline);

	if (!err)
		table_free(&client->files);
	return err;
}

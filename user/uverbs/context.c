// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Opening and closing a device, and what all of its objects have in common. */
#include "uverbs/context.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/log.h"

int context_alloc_shared(struct context *ctx, size_t size, struct extent **out)
{
	int err = arena_alloc(&ctx->arena, size, out);
	pid_t pid = context_client(ctx)->pid;

	if (err == -EFAULT)
		log_limited("cannot map the queues of process %d; raise xroced's `ulimit -v`", pid);
	else if (err == -ENOSPC && ctx->arena.size < ARENA_SIZE)
		log_limited("process %d cannot have more than %" PRIu64
			    " bytes of queues; raise xroced's `ulimit -f`",
			    pid, ctx->arena.size);
	else if (err == -ENOSPC)
		log_limited("process %d has reached its quota of %" PRIu64 " bytes of queues", pid,
			    ARENA_SIZE);
	return err ? -ENOMEM : 0;
}

void *object_create(struct context *ctx, enum resource kind, size_t size)
{
	struct object *obj;
	int handle;

	if (client_charge(context_client(ctx), kind, 1))
		return NULL;
	obj = calloc(1, size);
	handle = obj ? table_add(&ctx->objects[kind], obj) : -ENOMEM;
	if (handle < 0) {
		free(obj);
		client_uncharge(context_client(ctx), kind, 1);
		return NULL;
	}
	obj->handle = handle;
	return obj;
}

void object_free(struct context *ctx, enum resource kind, struct object *obj)
{
	table_remove(&ctx->objects[kind], obj->handle);
	client_uncharge(context_client(ctx), kind, 1);
	free(obj);
}

void object_event(struct context *ctx, struct object *obj, enum ibv_event_type event)
{
	obj->async_events += event_queue_push(&ctx->async, obj->user_handle, event);
}

/* Returns false if the slice ended first. */
static bool destroy_objects(struct context *ctx)
{
	/* Users before what they use. */
	static const struct {
		enum resource kind;
		void (*destroy)(struct context *ctx, struct object *obj);
	} kinds[] = {
		{ RESOURCE_QP, verbs_qp_destroy }, { RESOURCE_AH, ah_destroy },
		{ RESOURCE_SRQ, srq_destroy },	   { RESOURCE_CQ, cq_destroy },
		{ RESOURCE_MW, window_destroy },   { RESOURCE_MR, region_destroy },
		{ RESOURCE_PD, pd_destroy },
	};

	for (; ctx->closing_kind < ARRAY_SIZE(kinds); ctx->closing_kind++) {
		struct table *table = &ctx->objects[kinds[ctx->closing_kind].kind];

		while (table->count) {
			struct object *obj = table_get(table, ctx->closing_handle++);

			if (!obj)
				continue;
			kinds[ctx->closing_kind].destroy(ctx, obj);
			if (host_slice_is_over(context_host(ctx)))
				return false;
		}
		table_free(table);
		ctx->closing_handle = 0;
	}
	return true;
}

static int add_to_lane(struct context *ctx)
{
	int index;

	lane_pause(ctx->lane);
	index = table_add(&ctx->lane->contexts, ctx);
	lane_resume(ctx->lane);
	ctx->lane_index = index;
	return min(index, 0);
}

static void remove_from_lane(struct context *ctx)
{
	lane_pause(ctx->lane);
	list_remove(&ctx->watched);
	backlog_clear(&ctx->backlog);
	table_remove(&ctx->lane->contexts, ctx->lane_index);
	lane_resume(ctx->lane);
}

static int attach_to_lane(struct context *ctx)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int err = add_to_lane(ctx);

	if (err)
		return err;
	event.data.u64 = ctx->lane_index;
	/* Never read: every write is an edge, and a client that overflows it stalls itself. */
	ctx->doorbell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (ctx->doorbell_fd >= 0 &&
	    !epoll_ctl(ctx->lane->epoll_fd, EPOLL_CTL_ADD, ctx->doorbell_fd, &event))
		return 0;
	err = -errno;
	if (ctx->doorbell_fd >= 0)
		close(ctx->doorbell_fd);
	remove_from_lane(ctx);
	return err;
}

static void detach_from_lane(struct context *ctx)
{
	/* The client's copy would keep it in the set. */
	epoll_ctl(ctx->lane->epoll_fd, EPOLL_CTL_DEL, ctx->doorbell_fd, NULL);
	close(ctx->doorbell_fd);
	remove_from_lane(ctx);
}

static int context_close(struct file *file)
{
	struct context *ctx = container_of(file, struct context, file);
	int err = context_pause(ctx, false);
	bool empty;

	if (err)
		return err;
	empty = destroy_objects(ctx);
	context_resume(ctx);
	/* A client that is alive may still poll, and will flush the rings itself. */
	if (file->client->exited)
		arena_trim(&ctx->arena);
	if (!empty)
		return COMMAND_CONTINUES;
	key_table_free(&ctx->keys);
	detach_from_lane(ctx);
	table_remove(&context_host(ctx)->contexts, ctx->index);
	event_queue_close(&ctx->async);
	arena_close(&ctx->arena);
	procmem_close(&ctx->procmem);
	client_uncharge(file->client, RESOURCE_CONTEXT, 1);
	free(ctx);
	return 0;
}

const struct file_type context_file_type = { .close = context_close };

static struct lane *least_loaded_lane(const struct host *host)
{
	struct lane *best = host->lanes[0];

	for (uint32_t i = 1; i < host->lane_count; i++)
		if (host->lanes[i]->contexts.count < best->contexts.count)
			best = host->lanes[i];
	return best;
}

static int set_up(struct context *ctx, struct client *client)
{
	int err = arena_open(&ctx->arena);
	struct extent *doorbell;

	if (err)
		return err;
	ctx->file.client = client;
	err = context_alloc_shared(ctx, arena_round(sizeof(*ctx->doorbell)), &doorbell);
	if (err)
		goto close_arena;
	ctx->doorbell = doorbell->data;
	ctx->doorbell->asleep = 1;
	ctx->lane = least_loaded_lane(client->host);
	list_init(&ctx->watched);
	backlog_init(&ctx->backlog);
	context_init_memory(ctx);

	err = event_queue_open(&ctx->async, sizeof(struct ib_uverbs_async_event_desc), ctx->lane);
	if (err)
		goto close_arena;
	err = attach_to_lane(ctx);
	if (err)
		goto close_events;
	err = table_add(&client->host->contexts, ctx);
	if (err < 0)
		goto detach;
	ctx->index = err;
	err = client_add_file(client, &ctx->file, &context_file_type);
	if (!err)
		return 0;

	table_remove(&client->host->contexts, ctx->index);
detach:
	detach_from_lane(ctx);
close_events:
	event_queue_close(&ctx->async);
close_arena:
	arena_close(&ctx->arena);
	return err;
}

int context_open(struct client *client, uint32_t device, struct command *cmd)
{
	struct net *net = client->host->net;
	struct context *ctx;
	struct procmem mem;
	int err;

	if (device >= net->port_count || !net->ports[device].link.present)
		return -ENODEV;
	if (cmd->fds_in.truncated && !cmd->fds_in.count)
		return -EMFILE;
	if (cmd->fds_in.count != 1 || procmem_open(&mem, cmd->fds_in.fd[0])) {
		log_limited("process %d passed something other than its /proc/self/mem",
			    client->pid);
		return -EBADF;
	}
	if (client_charge(client, RESOURCE_CONTEXT, 1))
		return -ENOMEM;
	ctx = calloc(1, sizeof(*ctx));
	err = ctx ? set_up(ctx, client) : -ENOMEM;
	if (err) {
		free(ctx);
		client_uncharge(client, RESOURCE_CONTEXT, 1);
		return err;
	}
	ctx->port = &net->ports[device];
	ctx->procmem = mem;
	cmd->fds_in.count = 0;
	cmd->value = ctx->file.number;
	cmd->fds_out = (struct message_fds){
		.fd = {
			[XROCE_FD_RINGS] = ctx->arena.fd,
			[XROCE_FD_DOORBELL] = ctx->doorbell_fd,
			[XROCE_FD_ASYNC] = ctx->async.client_fd,
			[XROCE_FD_ASYNC_PEER] = ctx->async.daemon_fd,
		},
		.count = XROCE_FD_ASYNC_PEER + 1,
	};
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/context.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/log.h"
#include "uverbs/ah.h"
#include "uverbs/qp.h"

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
	uint64_t deadline = clock_now() + SLICE_TIME;

	for (; ctx->closing_kind < ARRAY_SIZE(kinds); ctx->closing_kind++) {
		struct table *table = &ctx->objects[kinds[ctx->closing_kind].kind];

		while (table->count) {
			struct object *obj = table_get(table, ctx->closing_handle++);

			if (!obj)
				continue;
			kinds[ctx->closing_kind].destroy(ctx, obj);
			if (clock_now() >= deadline)
				return false;
		}
		table_free(table);
		ctx->closing_handle = 0;
	}
	return true;
}

void context_trim(struct context *ctx)
{
	if (!arena_trim(&ctx->arena, clock_now() + SLICE_TIME))
		timer_arm(context_host(ctx)->timers, &ctx->trim, clock_now() + SLICE_GAP);
}

static void continue_trimming(struct timer *timer)
{
	context_trim(container_of(timer, struct context, trim));
}

static int add_to_worker(struct context *ctx)
{
	int index;

	worker_pause(ctx->worker);
	index = table_add(&ctx->worker->contexts, ctx);
	worker_resume(ctx->worker);
	ctx->worker_index = index;
	return min(index, 0);
}

static void remove_from_worker(struct context *ctx)
{
	worker_pause(ctx->worker);
	context_unwatch(ctx);
	backlog_clear(&ctx->backlog);
	table_remove(&ctx->worker->contexts, ctx->worker_index);
	worker_resume(ctx->worker);
}

static int attach_to_worker(struct context *ctx)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int err = add_to_worker(ctx);

	if (err)
		return err;
	event.data.u64 = ctx->worker_index;
	/* Never read: every write is an edge, and a client that overflows it stalls itself. */
	ctx->doorbell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (ctx->doorbell_fd >= 0 &&
	    !epoll_ctl(ctx->worker->epoll_fd, EPOLL_CTL_ADD, ctx->doorbell_fd, &event))
		return 0;
	err = -errno;
	if (ctx->doorbell_fd >= 0)
		close(ctx->doorbell_fd);
	remove_from_worker(ctx);
	return err;
}

static void detach_from_worker(struct context *ctx)
{
	/* The client's copy would keep it in the set. */
	epoll_ctl(ctx->worker->epoll_fd, EPOLL_CTL_DEL, ctx->doorbell_fd, NULL);
	close(ctx->doorbell_fd);
	remove_from_worker(ctx);
}

static int context_close(struct file *file)
{
	struct context *ctx = container_of(file, struct context, file);
	int err = context_pause(ctx, false);
	bool done;

	if (err)
		return err;
	timer_cancel(context_host(ctx)->timers, &ctx->trim);
	done = destroy_objects(ctx);
	context_resume(ctx);
	/* A client that is alive may still poll, and will flush the rings itself. */
	if (done && file->client->exited)
		done = arena_trim(&ctx->arena, clock_now() + SLICE_TIME);
	if (!done)
		return COMMAND_CONTINUES;
	key_table_free(&ctx->keys);
	detach_from_worker(ctx);
	table_remove(&context_host(ctx)->contexts, ctx->index);
	event_queue_close(&ctx->async);
	arena_close(&ctx->arena);
	procmem_close(&ctx->procmem);
	client_uncharge(file->client, RESOURCE_CONTEXT, 1);
	free(ctx);
	return 0;
}

/* Closing waits for any access, which a copier that has gone would never finish. */
static void context_abandon(struct file *file)
{
	copier_abandon(&container_of(file, struct context, file)->copier);
}

/* First, because the last ACKs of its QPs should leave before any DREQ. */
const struct file_type context_file_type = { .close = context_close,
					     .abandon = context_abandon,
					     .closes_first = true };

static struct worker *least_loaded_worker(const struct host *host)
{
	struct worker *best = host->workers[0];

	for (uint32_t i = 1; i < host->worker_count; i++)
		if (host->workers[i]->contexts.count < best->contexts.count)
			best = host->workers[i];
	return best;
}

static int set_up(struct context *ctx, struct client *client)
{
	int err = arena_open(&ctx->arena);
	struct extent *doorbell;

	if (err)
		return err;
	ctx->file.client = client;
	err = ring_alloc_memory(ctx, arena_round(sizeof(*ctx->doorbell)), &doorbell);
	if (err)
		goto close_arena;
	ctx->doorbell = doorbell->data;
	ctx->doorbell->asleep = 1;
	ctx->doorbell->worker = ctx->announced = XROCE_CPU_MASK + 1;
	ctx->worker = least_loaded_worker(client->host);
	list_init(&ctx->watched);
	timer_init(&ctx->trim, continue_trimming);
	backlog_init(&ctx->backlog);
	context_init_memory(ctx);

	err = event_queue_open(&ctx->async, sizeof(struct ib_uverbs_async_event_desc), ctx->worker);
	if (err)
		goto close_arena;
	err = attach_to_worker(ctx);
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
	detach_from_worker(ctx);
close_events:
	event_queue_close(&ctx->async);
close_arena:
	arena_close(&ctx->arena);
	return err;
}

static void open_memory(struct context *ctx, const struct procmem *mem, const struct command *cmd)
{
	const struct xroce_open_device *body = cmd->body;
	const struct client *client = context_client(ctx);

	ctx->procmem = *mem;
	ctx->procmem.user = client->uid;
	ctx->access = &ctx->procmem.memory;
	if (cmd->len < sizeof(*body) || !body->guard || !client->pid ||
	    !client->host->may_use_pids || client->uid != client->host->uid)
		return;
	process_vm_open(&ctx->process_vm, &ctx->procmem, client->pid, body->guard);
	ctx->access = &ctx->process_vm.memory;
}

int context_open(struct client *client, uint32_t device, struct command *cmd)
{
	struct net *net = client->host->net;
	struct context *ctx;
	struct procmem mem;
	int err;

	if (device >= net->port_count || !net->ports[device].netdev.present)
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
	open_memory(ctx, &mem, cmd);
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

void contexts_port_event(struct host *host, const struct port *port, uint32_t event)
{
	struct context *ctx;

	host_pause(host);
	table_for_each(ctx, &host->contexts) {
		if (ctx->port == port)
			event_queue_push(&ctx->async, event == IBV_EVENT_DEVICE_FATAL ? 0 : 1,
					 event);
		host_yield(host);
	}
	host_resume(host);
}

void contexts_port_deleted(struct host *host, const struct port *port)
{
	struct context *ctx;

	contexts_port_event(host, port, IBV_EVENT_DEVICE_FATAL);
	qp_table_abort(host, port, "its network interface was deleted");
	/* Last, so that flushed requests raise their events first (unless suspended). */
	table_for_each(ctx, &host->contexts)
		if (ctx->port == port)
			channels_shut_down(context_client(ctx), port);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/verbs/context.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "preload/complain.h"
#include "preload/connection.h"
#include "preload/memory.h"
#include "preload/real.h"
#include "preload/verbs/idle.h"
#include "preload/verbs/watcher.h"

const struct file_type event_file_type = {
	.size = sizeof(struct file),
	.release = connection_remove_file,
};

void context_ring_doorbell(struct context *context, uint32_t qp)
{
	if (!xroce_doorbell_ring(context->doorbell, qp) || context->file.state != FILE_LIVE)
		return;
	idle_before_waking(context->doorbell);
	/* No cancellation point: a thread cancelled before the write would not wake the worker. */
	own_write(&context->wakeup, &(uint64_t){ 1 }, sizeof(uint64_t));
	idle_after_waking();
}

static int explain_memory_error(int err)
{
	if (err == -EACCES)
		complain(
			"cannot open /proc/self/mem, through which xroced reaches registered memory, because this process has changed its uid or is not dumpable; open the device first, or set " MEMORY_DUMPABLE_ENV
			"=1, which lets its user trace it for that moment");
	else
		complain(
			"cannot open /proc/self/mem, through which xroced reaches registered memory: %s",
			strerror(-err));
	return err;
}

static int request_device(dev_t node, struct rpc_call *call)
{
	struct message_fds memory = { .fd = { memory_fd() }, .count = 1 };
	struct xroce_open_device body = { .guard = memory_guard() };
	int err;

	if (memory.fd[0] < 0)
		return explain_memory_error(memory.fd[0]);
	call->op = XROCE_OPEN_DEVICE;
	call->arg = minor(node) - XROCE_UVERBS_MINOR(0);
	call->body = &body;
	call->body_len = sizeof(body);
	call->fds_in = &memory;
	err = connection_call(call);
	call->body = NULL;
	call->fds_in = NULL;
	return err ? err : connection_expect_fds(call, call->value, XROCE_FD_ASYNC_PEER + 1);
}

/* Consumes every descriptor but that of the rings, even if it fails. */
static int set_up(struct context *context, const int fds[])
{
	bool adopted = !own_adopt(&context->wakeup, fds[XROCE_FD_DOORBELL]);
	void *doorbell;

	adopted &= !own_adopt(&context->async, fds[XROCE_FD_ASYNC]);
	adopted &= !own_adopt(&context->async_peer, fds[XROCE_FD_ASYNC_PEER]);
	if (!adopted)
		return -ENOMEM;
	doorbell = mmap(NULL, sizeof(*context->doorbell), PROT_READ | PROT_WRITE, MAP_SHARED,
			fds[XROCE_FD_RINGS], 0);
	if (doorbell == MAP_FAILED)
		return -errno;
	context->doorbell = doorbell;
	return watcher_add(context);
}

int context_open(const struct file_type *type, dev_t node)
{
	struct file *file = file_create(type);
	struct rpc_call call = { .body = NULL };
	int err, fd;

	if (!file)
		return -ENOMEM;
	file->rdev = node;
	list_init(&to_context(file)->node);
	list_init(&to_context(file)->substitute_pds);
	err = request_device(node, &call);
	if (err) {
		file_release(file);
		return err;
	}
	fd = call.fds.fd[XROCE_FD_RINGS];
	err = set_up(to_context(file), call.fds.fd);
	if (err) {
		REAL(close)(fd);
		file_release(file);
		connection_close_number(call.value);
		return err;
	}
	err = connection_add_file(file, call.value, fd);
	return err ? err : fd;
}

int context_command(struct context *context, uint32_t op, const void *args, size_t size,
		    void *response, size_t response_size)
{
	struct ib_uverbs_cmd_hdr header = { op, (sizeof(header) + size) / 4, response_size / 4 };
	char body[XROCE_MAX_REQUEST];
	struct rpc_call call = { .op = XROCE_UVERBS,
				 .body = body,
				 .body_len = sizeof(header) + size,
				 .reply = response,
				 .reply_size = response_size };
	int err;

	memcpy(mempcpy(body, &header, sizeof(header)), args, size);
	err = connection_file_call(&context->file, &call);
	return !err && call.reply_len < response_size ? -EPROTO : err;
}

int context_open_async(struct context *context)
{
	int fd = own_fd(&context->async), err;
	struct file *file;

	if (fd < 0)
		return -EINVAL;
	file = file_create(&event_file_type);
	if (!file)
		return -ENOMEM;
	fd = REAL(fcntl)(fd, F_DUPFD_CLOEXEC, 0);
	err = fd < 0 ? -errno : fd_install(fd, file);
	if (!err) {
		context->async_ino = file->ino;
		return fd;
	}
	if (fd >= 0)
		REAL(close)(fd);
	file_release(file);
	return err;
}

void context_disown(struct file *file)
{
	struct context *context = to_context(file);

	/* Left open, it would keep the parent's readers blocked after a fatal event. */
	own_close(&context->async_peer);
	copier_disown(&context->copier);
	list_remove(&context->node);
}

void context_release(struct file *file)
{
	struct context *context = to_context(file);
	struct substitute_pd *pd;

	list_for_each_safe(pd, &context->substitute_pds, node)
		free(pd);
	connection_remove_file(file);
	copier_stop(&context->copier);
	list_remove(&context->node);
	own_close(&context->async);
	own_close(&context->async_peer);
}

/* The data path uses these without the lock, so they last until no thread holds the file. */
void context_destroy(struct file *file)
{
	struct context *context = to_context(file);

	for (int kind = 0; kind < QUEUE_KINDS; kind++) {
		for (uint32_t handle = 0; handle < context->queues[kind].end; handle++)
			context_remove_queue(context, kind, handle);
		sparse_free(&context->queues[kind]);
	}
	own_close(&context->wakeup);
	if (context->rings)
		munmap(context->rings, context->rings_end);
	if (context->doorbell)
		munmap(context->doorbell, sizeof(*context->doorbell));
}

int context_add_queue(struct context *context, enum queue_kind kind, uint32_t handle,
		      const struct queue *queue)
{
	struct queue *copy = malloc(sizeof(*copy));

	if (!copy)
		return -ENOMEM;
	*copy = *queue;
	if (!sparse_set(&context->queues[kind], handle, copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

void context_remove_queue(struct context *context, enum queue_kind kind, uint32_t handle)
{
	struct queue *queue = context_queue(context, kind, handle);

	if (!queue)
		return;
	sparse_set(&context->queues[kind], handle, NULL);
	if (kind == QUEUE_CQ && queue->cq.header)
		munmap((void *)queue->cq.header, sizeof(*queue->cq.header));
	if (kind == QUEUE_CQ && queue->cq.whole)
		munmap((void *)queue->cq.whole, queue->cq.whole_size);
	free(queue);
}

void context_note_ring(struct context *context, struct mminfo *ring, const void *response)
{
	memcpy(ring, response, sizeof(*ring));
	context->rings_end = max(context->rings_end, ring->offset + ring->size);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/connection.h"

#include <poll.h>
#include <pthread.h>

#include "preload/complain.h"
#include "preload/process.h"
#include "preload/real.h"

#define RETRY_MS 1

static struct own_fd sock, sysfs;
static struct list files = { &files, &files };
static bool up, explained;
static _Atomic bool was_up;

static void link_down(enum file_state state)
{
	up = false;
	own_close(&sock);
	own_close(&sysfs);
	while (!list_empty(&files)) {
		struct file *file = list_first(&files, struct file, node);

		list_remove(&file->node);
		file->state = state;
		if (state == FILE_ORPHANED && file->type->orphan)
			file->type->orphan(file);
	}
}

static void link_lost(void)
{
	if (!list_empty(&files))
		complain("lost the connection to xroced, so the open RDMA devices have failed");
	link_down(FILE_ORPHANED);
}

int link_check(void)
{
	struct pollfd hangup = { .fd = own_fd(&sock) };

	if (up && (hangup.fd < 0 || poll(&hangup, 1, 0) > 0))
		link_lost();
	return up ? hangup.fd : -1;
}

void link_disown(void)
{
	/* Orphans too: the parent is flushing their rings. */
	for (uint32_t fd = 0; fd < fd_table.end; fd++) {
		struct file *file = fd_file(fd);

		if (file && file->number)
			file->state = FILE_INHERITED;
	}
	link_down(FILE_INHERITED);
}

int link_up(bool explain)
{
	struct rpc rpc;
	int err;

	if (link_check() >= 0)
		return 0;
	err = rpc_connect(&rpc);
	if (err) {
		if (explain && !explained)
			complain("no RDMA devices: %s", rpc.problem);
		explained |= explain;
		return err;
	}
	err = own_adopt(&sock, rpc.sock);
	if (own_adopt(&sysfs, rpc.sysfs) || err) {
		link_down(FILE_ORPHANED);
		return -ENOMEM;
	}
	was_up = up = true;
	explained = false;
	return 0;
}

bool link_was_up(void)
{
	return was_up;
}

int link_sysfs(void)
{
	return link_up(false) ? -1 : own_fd(&sysfs);
}

size_t link_devices(struct xroce_device_info devices[XROCE_MAX_DEVICES], bool explain)
{
	struct rpc_call call = {
		.op = XROCE_LIST_DEVICES,
		.reply = devices,
		.reply_size = XROCE_MAX_DEVICES * sizeof(*devices),
	};

	return link_up(explain) || link_call(&call) ? 0 : call.reply_len / sizeof(*devices);
}

int link_call(struct rpc_call *call)
{
	int fd = own_fd(&sock), err = fd < 0 ? -EPIPE : rpc_call(fd, call);

	if (err == -EPIPE)
		link_lost();
	return err;
}

int link_file_call(struct file *file, struct rpc_call *call)
{
	if (file->state != FILE_LIVE)
		return file->state == FILE_ORPHANED ? -EPIPE : -EACCES;
	call->arg = file->number;
	return link_call(call);
}

void link_close_number(uint32_t number)
{
	struct rpc_call call = { .op = XROCE_CLOSE, .arg = number };

	link_call(&call);
}

int link_expect_fds(struct rpc_call *call, uint32_t number, unsigned int count)
{
	if (call->fds.count == count)
		return 0;
	/* The kernel drops the descriptors that the process has no room for. */
	message_fds_close(&call->fds);
	link_close_number(number);
	return -EMFILE;
}

int link_add_file(struct file *file, uint32_t number, int fd)
{
	int err;

	file->number = number;
	list_append(&files, &file->node);
	err = fd_install(fd, file);
	if (err) {
		REAL(close)(fd);
		file_release(file);
	}
	return err;
}

void link_remove_file(struct file *file)
{
	if (!file->number || file->state != FILE_LIVE)
		return;
	list_remove(&file->node);
	link_close_number(file->number);
}

int link_add_plain_file(const struct file_type *type, dev_t rdev, uint32_t number, int fd)
{
	struct file *file = file_create(type);

	if (!file) {
		REAL(close)(fd);
		link_close_number(number);
		return -ENOMEM;
	}
	file->rdev = rdev;
	return link_add_file(file, number, fd);
}

int link_run(int fd, const struct file_type *type, int (*run)(struct file *file, void *command),
	     void *command)
{
	for (;;) {
		struct file *file;
		int err, cancel_state;

		if (!process_lock())
			return -EACCES;
		file = fd_file_of_type(fd, type);
		err = file ? complain_if_enomem(run(file, command)) : -EBADF;
		process_unlock();
		if (err != -EINPROGRESS)
			return err;
		/* The caller may hold locks of its own, and the kernel would finish the command. */
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		poll(NULL, 0, RETRY_MS);
		pthread_setcancelstate(cancel_state, NULL);
	}
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/connection.h"

#include <poll.h>

#include "preload/complain.h"
#include "preload/real.h"

static struct own_fd sock, sysfs;
static struct list files = { &files, &files };
static bool is_open, explained;
static _Atomic bool was_opened;

static void connection_close(enum file_state state)
{
	is_open = false;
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

static void connection_lost(void)
{
	if (!list_empty(&files))
		complain("lost the connection to xroced, so the open RDMA devices have failed");
	connection_close(FILE_ORPHANED);
}

int connection_check(void)
{
	struct pollfd hangup = { .fd = own_fd(&sock) };

	if (is_open && (hangup.fd < 0 || poll(&hangup, 1, 0) > 0))
		connection_lost();
	return is_open ? hangup.fd : -1;
}

void connection_disown(void)
{
	/* Orphaned files become inherited too, because the parent is flushing their rings. */
	for (uint32_t fd = 0; fd < fd_table.end; fd++) {
		struct file *file = fd_file(fd);

		if (!file || !file->number)
			continue;
		file->state = FILE_INHERITED;
		if (file->type->disown)
			file->type->disown(file);
	}
	connection_close(FILE_INHERITED);
}

int connection_open(bool explain)
{
	struct rpc rpc;
	int err;

	if (connection_check() >= 0)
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
		connection_close(FILE_ORPHANED);
		return -ENOMEM;
	}
	was_opened = is_open = true;
	explained = false;
	return 0;
}

bool connection_was_opened(void)
{
	return was_opened;
}

int connection_sysfs(void)
{
	return connection_open(false) ? -1 : own_fd(&sysfs);
}

size_t connection_devices(struct xroce_device_info devices[XROCE_MAX_DEVICES], bool explain)
{
	struct rpc_call call = {
		.op = XROCE_LIST_DEVICES,
		.reply = devices,
		.reply_size = XROCE_MAX_DEVICES * sizeof(*devices),
	};

	return connection_open(explain) || connection_call(&call)
		       ? 0
		       : call.reply_len / sizeof(*devices);
}

int connection_call(struct rpc_call *call)
{
	int fd = own_fd(&sock), err = fd < 0 ? -EPIPE : rpc_call(fd, call);

	if (err == -EPIPE)
		connection_lost();
	return err;
}

int connection_file_call(struct file *file, struct rpc_call *call)
{
	if (file->state != FILE_LIVE)
		return file->state == FILE_ORPHANED ? -EPIPE : -EACCES;
	call->arg = file->number;
	return connection_call(call);
}

void connection_close_number(uint32_t number)
{
	struct rpc_call call = { .op = XROCE_CLOSE, .arg = number };

	connection_call(&call);
}

int connection_expect_fds(struct rpc_call *call, uint32_t number, unsigned int count)
{
	if (call->fds.count == count)
		return 0;
	/* The kernel drops the descriptors that the process has no room for. */
	message_fds_close(&call->fds);
	connection_close_number(number);
	return -EMFILE;
}

int connection_add_file(struct file *file, uint32_t number, int fd)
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

void connection_remove_file(struct file *file)
{
	if (!file->number || file->state != FILE_LIVE)
		return;
	list_remove(&file->node);
	connection_close_number(file->number);
}

int connection_add_plain_file(const struct file_type *type, dev_t rdev, uint32_t number, int fd)
{
	struct file *file = file_create(type);

	if (!file) {
		REAL(close)(fd);
		connection_close_number(number);
		return -ENOMEM;
	}
	file->rdev = rdev;
	return connection_add_file(file, number, fd);
}

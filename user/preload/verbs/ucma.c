// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/verbs/ucma.h"

#include <rdma/rdma_user_cm.h>
#include <semaphore.h>
#include <string.h>

#include "preload/connection.h"
#include "preload/process.h"
#include "preload/real.h"

struct ucma_request {
	size_t len;
	ino_t channel; /* what the descriptor was when the program wrote to it */
	union {
		struct {
			struct rdma_ucm_cmd_hdr header;
			union {
				__aligned_u64 response; /* first in nearly all that have one */
				struct rdma_ucm_create_id create_id;
				struct rdma_ucm_migrate_id migrate_id;
				struct rdma_ucm_set_option set_option;
			};
		};
		char bytes[XROCE_MAX_REQUEST - sizeof(struct xroce_request)];
	};
};

static const struct file_type ucma_type;

static int append_option(struct ucma_request *cmd)
{
	const struct rdma_ucm_set_option *option = &cmd->set_option;
	size_t end = sizeof(cmd->header) + sizeof(*option);

	if (cmd->len < end || option->optlen > sizeof(cmd->bytes) - end)
		return -EINVAL;
	if (option->optlen && !option->optval)
		return -EFAULT;
	memcpy(cmd->bytes + end, to_pointer(option->optval), option->optlen);
	cmd->len = end + option->optlen;
	return 0;
}

static int translate_channel(struct rdma_ucm_migrate_id *migrate)
{
	struct file *old = fd_file_of_type(migrate->fd, &ucma_type);

	if (!old || old->state != FILE_LIVE)
		return -EINVAL;
	migrate->fd = old->number;
	return 0;
}

/* Ids and groups end with the daemon. Freeing one succeeds, and reports no events to wait for. */
static int answer_as_orphan(const struct ucma_request *cmd, void *response)
{
	if (cmd->header.cmd != RDMA_USER_CM_CMD_DESTROY_ID &&
	    cmd->header.cmd != RDMA_USER_CM_CMD_LEAVE_MCAST)
		return -ENODEV;
	if (response)
		memset(response, 0, cmd->header.out);
	return 0;
}

static int run(struct file *file, void *command)
{
	struct ucma_request *cmd = command;
	struct rpc_call call = { .op = XROCE_UCMA, .body = cmd->bytes, .body_len = cmd->len };
	bool creates = cmd->header.cmd == RDMA_USER_CM_CMD_CREATE_ID;
	int err;

	if (file->ino != cmd->channel)
		return -EBADF;
	if (cmd->header.out) {
		call.reply = to_pointer(creates ? cmd->create_id.response : cmd->response);
		call.reply_size = cmd->header.out;
		if (!call.reply)
			return -EFAULT;
	}
	if (cmd->header.cmd == RDMA_USER_CM_CMD_MIGRATE_ID && file->state == FILE_LIVE) {
		err = translate_channel(&cmd->migrate_id);
		if (err)
			return err;
	}
	err = connection_file_call(file, &call);
	return err == -EPIPE ? answer_as_orphan(cmd, call.reply) : err;
}

/*
 * Closing a channel does not wake a thread that the kernel has blocked on it, and programs such as
 * rping rely on that when they exit.
 */
static int wait_for_signal(void)
{
	sem_t never;

	sem_init(&never, 0, 0);
	sem_wait(&never);
	return -EINTR;
}

/* Peeking treats O_NONBLOCK, SA_RESTART and cancellation as the kernel's wait does. */
static int get_event(int fd, struct ucma_request *cmd)
{
	int flags = REAL(fcntl)(fd, F_GETFL), err;
	struct file_info info;

	/* The flags are this channel's only if it is still there. */
	if (flags < 0 || !fd_info(fd, &info) || info.ino != cmd->channel)
		return -EBADF;
	do {
		char byte;

		if (REAL(recv)(fd, &byte, 1, MSG_PEEK | (flags & O_NONBLOCK ? MSG_DONTWAIT : 0)) <
			    0 &&
		    (errno == EAGAIN || errno == EINTR))
			return -errno;
		err = process_run_command(fd, &ucma_type, run, cmd);
	} while (err == -EAGAIN);
	return err == -EBADF && !(flags & O_NONBLOCK) ? wait_for_signal() : err;
}

static int ucma_write(const struct file_info *info, int fd, const void *data, size_t len)
{
	struct ucma_request cmd = { .len = len, .channel = info->ino };
	int err = 0;

	if (info->state == FILE_INHERITED)
		return -EACCES;
	if (len < sizeof(cmd.header) || len > sizeof(cmd.bytes))
		return -EINVAL;
	memcpy(cmd.bytes, data, len);
	if (cmd.header.cmd == RDMA_USER_CM_CMD_GET_EVENT && info->state == FILE_LIVE)
		return get_event(fd, &cmd);
	if (cmd.header.cmd == RDMA_USER_CM_CMD_SET_OPTION)
		err = append_option(&cmd);
	return err ? err : process_run_command(fd, &ucma_type, run, &cmd);
}

static const struct file_type ucma_type = {
	.size = sizeof(struct file),
	.is_stream = true,
	.write = ucma_write,
	.release = connection_remove_file,
};

int ucma_open(dev_t node)
{
	struct rpc_call call = { .op = XROCE_OPEN_CM };
	int err = connection_call(&call);

	if (!err)
		err = connection_expect_fds(&call, call.value, 1);
	if (!err)
		err = connection_add_plain_file(&ucma_type, node, call.value, call.fds.fd[0]);
	return err ? err : call.fds.fd[0];
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Commands on their way to the daemon: translating descriptors, and noting where the rings are. */
#include "preload/verbs/uverbs.h"

#include <string.h>

#include "preload/complain.h"
#include "preload/connection.h"
#include "preload/memory.h"
#include "preload/process.h"
#include "preload/real.h"
#include "preload/verbs/backing.h"
#include "preload/verbs/flush.h"
#include "preload/verbs/inherit.h"
#include "preload/verbs/provider.h"

#define CONTROLLED_QKEY 0x80000000U

struct uverbs_request {
	int fd;
	const void *data; /* with len, what the program wrote */
	size_t len;
	uint32_t op;
	struct context *context;
	struct rpc_call call;
	/*
	 * What follows the headers and the response pointer. A plain create command matches its
	 * extended form from here on. Bytes that the program did not write read as zero.
	 */
	void *args;
	size_t core_size; /* of the response before the driver's part; 0 in a plain command */
	_Alignas(uint64_t) char bytes[XROCE_MAX_REQUEST - sizeof(struct xroce_request)];
};

THREAD_LOCAL uint32_t uverbs_optional_access;

static const struct file_type uverbs_type;

static int parse(struct uverbs_request *cmd)
{
	const struct ib_uverbs_cmd_hdr *header = (void *)cmd->bytes;
	const struct ib_uverbs_ex_cmd_hdr *extra = (const void *)(header + 1);
	size_t skip = sizeof(*header), len = cmd->len;

	if (len < sizeof(*header) || len > sizeof(cmd->bytes))
		return -EINVAL;
	memcpy(cmd->bytes, cmd->data, len);
	cmd->op = header->command & IB_USER_VERBS_CMD_COMMAND_MASK;
	cmd->call = (struct rpc_call){ .op = XROCE_UVERBS, .body = cmd->bytes, .body_len = len };
	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED) {
		skip += sizeof(*extra);
		cmd->core_size = header->out_words * 8;
		cmd->call.reply_size = cmd->core_size + extra->provider_out_words * 8;
	} else if (header->out_words) {
		skip += sizeof(extra->response);
		cmd->call.reply_size = header->out_words * 4;
	}
	if (len < skip)
		return -EINVAL;
	cmd->args = cmd->bytes + skip;
	if (cmd->call.reply_size)
		cmd->call.reply = to_pointer(extra->response);
	return cmd->call.reply_size && !cmd->call.reply ? -EFAULT : 0;
}

static int forward(struct uverbs_request *cmd)
{
	return connection_file_call(&cmd->context->file, &cmd->call);
}

static size_t driver_offset(const struct uverbs_request *cmd, size_t plain_size)
{
	return cmd->core_size ? cmd->core_size : plain_size;
}

/* For a command whose response the library reads, up to the given size. */
static int forward_expecting(struct uverbs_request *cmd, size_t size)
{
	int err = cmd->call.reply_size < size ? -ENOSPC : forward(cmd);

	return !err && cmd->call.reply_len < size ? -EPROTO : err;
}

static const void *response_at(const struct uverbs_request *cmd, size_t offset)
{
	return (const char *)cmd->call.reply + offset;
}

/* The handle or descriptor that starts the arguments or the response of many commands. */
static uint32_t first_word(const void *data)
{
	uint32_t word;

	memcpy(&word, data, sizeof(word));
	return word;
}

static int get_context(struct uverbs_request *cmd)
{
	int async = context_open_async(cmd->context), err;

	if (async < 0)
		return async;
	err = forward_expecting(cmd, sizeof(struct ib_uverbs_get_context_resp));
	if (err) {
		fd_close(async);
		return err;
	}
	own_close(&cmd->context->async);
	memcpy(cmd->call.reply, &async, sizeof(async));
	return 0;
}

/* If there can be none, the daemon refuses the region, and so `xroce why` knows. */
static int start_copier(struct uverbs_request *cmd)
{
	struct xroce_open_copier_resp response;
	int err;

	if (cmd->context->copier.shared || !copier_is_possible())
		return 0;
	err = context_simple_command(cmd->context, XROCE_CMD_OPEN_COPIER, &response,
				     sizeof(response));
	return err ? err : copier_start(&cmd->context->copier, cmd->fd, response.offset);
}

static int reg_persistent_mr(struct uverbs_request *cmd, struct ib_uverbs_reg_mr *reg)
{
	struct message_fds file = { .count = 1 };
	int err = backing_open(reg->start, reg->length, file.fd);

	if (err)
		return err;
	if (file.fd[0] < 0) {
		reg->access_flags |= XROCE_ACCESS_VOLATILE;
		return forward(cmd);
	}
	cmd->call.fds_in = &file;
	err = forward(cmd);
	cmd->call.fds_in = NULL;
	backing_close(file.fd[0]);
	return err;
}

static int reg_mr(struct uverbs_request *cmd)
{
	struct ib_uverbs_reg_mr *reg = (void *)(cmd->bytes + sizeof(struct ib_uverbs_cmd_hdr));

	reg->access_flags |= uverbs_optional_access;
	if (reg->access_flags & IBV_ACCESS_ON_DEMAND)
		return start_copier(cmd) ?: forward(cmd);
	return reg->access_flags & FLUSH_ACCESS(XROCE_FLUSH_PERSISTENT)
		       ? reg_persistent_mr(cmd, reg)
		       : forward(cmd);
}

static int create_comp_channel(struct uverbs_request *cmd)
{
	int err = forward_expecting(cmd, sizeof(struct ib_uverbs_create_comp_channel_resp));
	const int *fd = &cmd->call.fds.fd[0];

	if (!err)
		err = connection_expect_fds(&cmd->call, first_word(cmd->call.reply), 1);
	if (!err)
		err = connection_add_plain_file(&event_file_type, 0, first_word(cmd->call.reply),
						*fd);
	if (!err)
		memcpy(cmd->call.reply, fd, sizeof(*fd));
	return err;
}

/* For CQs and SRQs, whose commands start with user_handle and whose responses have one ring. */
static int create_queue(struct uverbs_request *cmd, enum queue_kind kind, size_t plain_size,
			size_t object_size)
{
	size_t driver = driver_offset(cmd, plain_size);
	int err = forward_expecting(cmd, driver + sizeof(struct mminfo));
	struct queue queue;

	if (err)
		return err;
	memset(&queue, 0, sizeof(queue));
	queue.object = provider_object(cmd->context, *(uint64_t *)cmd->args, object_size);
	context_note_ring(cmd->context, &queue.ring, response_at(cmd, driver));
	/* The provider maps the ring next, out of the library's sight. */
	complain_if_no_room(queue.ring.size);
	return context_add_queue(cmd->context, kind, first_word(cmd->call.reply), &queue);
}

static int create_cq(struct uverbs_request *cmd)
{
	struct ib_uverbs_ex_create_cq *args = cmd->args;

	if (args->comp_channel >= 0 && cmd->context->file.state == FILE_LIVE) {
		struct file *channel = fd_file_of_type(args->comp_channel, &event_file_type);

		if (!channel || !channel->number || channel->state != FILE_LIVE)
			return -EBADF;
		args->comp_channel = channel->number;
	}
	return create_queue(cmd, QUEUE_CQ, sizeof(struct ib_uverbs_create_cq_resp),
			    sizeof(struct ibv_cq_ex));
}

static int resize_cq(struct uverbs_request *cmd)
{
	struct queue *cq = context_queue(cmd->context, QUEUE_CQ, first_word(cmd->args));
	size_t driver = sizeof(struct ib_uverbs_resize_cq_resp);
	int err = forward_expecting(cmd, driver + sizeof(struct mminfo));

	if (err || !cq)
		return err;
	context_note_ring(cmd->context, &cq->ring, response_at(cmd, driver));
	complain_if_no_room(cq->ring.size);
	err = cq->cq.whole ? provider_map_entries(cq, cmd->fd) : 0;
	return provider_wrap_cq(cq, cmd->fd) ?: err;
}

static int modify_srq(struct uverbs_request *cmd)
{
	const struct ib_uverbs_modify_srq *args = cmd->args;
	const struct rxe_modify_srq_cmd *driver = (const void *)(args + 1);
	struct queue *srq = context_queue(cmd->context, QUEUE_SRQ, args->srq_handle);
	int err;

	cmd->call.reply = to_pointer(driver->mmap_info_addr);
	cmd->call.reply_size = cmd->call.reply ? sizeof(struct mminfo) : 0;
	if (!(args->attr_mask & IBV_SRQ_MAX_WR))
		return forward(cmd);
	err = forward_expecting(cmd, sizeof(struct mminfo));
	if (err || !srq)
		return err;
	context_note_ring(cmd->context, &srq->ring, cmd->call.reply);
	complain_if_no_room(srq->ring.size);
	return 0;
}

/* The provider fills in a CQ's functions after CREATE_CQ, but before a QP can name it. */
static int wrap_cq(struct uverbs_request *cmd, uint32_t handle)
{
	struct queue *cq = context_queue(cmd->context, QUEUE_CQ, handle);

	return cq && !cq->cq.header ? provider_wrap_cq(cq, cmd->fd) : 0;
}

static int create_qp(struct uverbs_request *cmd)
{
	const struct ib_uverbs_ex_create_qp *args = cmd->args;
	size_t driver = driver_offset(cmd, sizeof(struct ib_uverbs_create_qp_resp));
	struct queue queue = { .qp = { .send_cq = args->send_cq_handle,
				       .recv_cq = args->recv_cq_handle,
				       .srq = args->srq_handle,
				       .has_srq = args->is_srq } };
	int err = wrap_cq(cmd, args->send_cq_handle);

	if (!err)
		err = wrap_cq(cmd, args->recv_cq_handle);
	if (!err)
		err = forward_expecting(cmd, driver + sizeof(struct rxe_create_qp_resp));
	if (err)
		return err;
	queue.object = provider_object(cmd->context, args->user_handle, sizeof(struct ibv_qp_ex));
	queue.qp.qpn = first_word(response_at(cmd, offsetof(struct ib_uverbs_create_qp_resp, qpn)));
	context_note_ring(cmd->context, &queue.qp.rq,
			  response_at(cmd, driver + offsetof(struct rxe_create_qp_resp, rq_mi)));
	context_note_ring(cmd->context, &queue.ring,
			  response_at(cmd, driver + offsetof(struct rxe_create_qp_resp, sq_mi)));
	complain_if_no_room((size_t)queue.qp.rq.size + queue.ring.size);
	provider_wrap_qp(&queue);
	return context_add_queue(cmd->context, QUEUE_QP, first_word(cmd->call.reply), &queue);
}

/* A controlled Q_Key takes CAP_NET_RAW. The daemon accepts a raw socket as proof of it. */
static int forward_with_proof(struct uverbs_request *cmd)
{
	struct message_fds proof = { .count = 1 };
	int err;

	proof.fd[0] = REAL(socket)(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW);
	if (proof.fd[0] < 0)
		return errno == EACCES ? -EPERM : -errno;
	cmd->call.fds_in = &proof;
	err = forward(cmd);
	cmd->call.fds_in = NULL;
	REAL(close)(proof.fd[0]);
	return err;
}

static int discard_completions(struct uverbs_request *cmd, uint32_t cq_handle, uint32_t qpn)
{
	struct xroce_discard_completions args = { .cq_handle = cq_handle, .qpn = qpn };
	struct queue *cq = context_queue(cmd->context, QUEUE_CQ, cq_handle);
	struct xroce_discard_completions_resp response;
	int err = context_command(cmd->context, XROCE_CMD_DISCARD_COMPLETIONS, &args, sizeof(args),
				  &response, sizeof(response));

	/* An older daemon keeps them. */
	if (err)
		return err == -EOPNOTSUPP ? 0 : err;
	return cq && response.count ? provider_skip_discarded(cq, cmd->fd) : 0;
}

/* As with hardware's providers, a QP that is reset leaves no completion to be polled. */
static int modify_qp(struct uverbs_request *cmd)
{
	const struct ib_uverbs_modify_qp *args = cmd->args;
	const struct queue *queue = context_queue(cmd->context, QUEUE_QP, args->qp_handle);
	bool controlled = args->attr_mask & IBV_QP_QKEY && args->qkey & CONTROLLED_QKEY;
	int err = controlled ? forward_with_proof(cmd) : forward(cmd);

	if (err || !queue || !(args->attr_mask & IBV_QP_STATE) || args->qp_state != IBV_QPS_RESET)
		return err;
	err = discard_completions(cmd, queue->qp.send_cq, queue->qp.qpn);
	if (!err && queue->qp.recv_cq != queue->qp.send_cq)
		err = discard_completions(cmd, queue->qp.recv_cq, queue->qp.qpn);
	return err;
}

/* libibverbs waits until the program has acknowledged exactly as many events as are reported. */
static void report_acknowledged_events(struct uverbs_request *cmd, enum queue_kind kind,
				       const struct queue *queue)
{
	uint32_t events[2] = { 0 };

	if (queue->object && kind == QUEUE_CQ) {
		events[0] = queue->ibv_cq->comp_events_completed;
		events[1] = queue->ibv_cq->async_events_completed;
	} else if (queue->object) {
		events[0] = kind == QUEUE_QP ? queue->ibv_qp->qp_base.events_completed
					     : queue->ibv_srq->events_completed;
	}
	if (cmd->call.reply)
		memcpy(cmd->call.reply, events, min(sizeof(events), cmd->call.reply_size));
}

static int destroy_queue(struct uverbs_request *cmd, enum queue_kind kind)
{
	uint32_t handle = first_word(cmd->args);
	struct queue *queue = context_queue(cmd->context, kind, handle);
	int err = forward(cmd);

	if (err == -EPIPE && queue)
		report_acknowledged_events(cmd, kind, queue);
	else if (err)
		return err;
	context_remove_queue(cmd->context, kind, handle);
	return 0;
}

/* An object ends with its daemon, so destroying it afterwards succeeds. */
static int destroy(struct uverbs_request *cmd)
{
	int err = forward(cmd);

	return err == -EPIPE ? 0 : err;
}

static int dispatch(struct uverbs_request *cmd)
{
	switch (cmd->op) {
	case IB_USER_VERBS_CMD_GET_CONTEXT:
		return get_context(cmd);
	case IB_USER_VERBS_CMD_REG_MR:
		return reg_mr(cmd);
	case IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL:
		return create_comp_channel(cmd);
	case IB_USER_VERBS_CMD_CREATE_CQ:
		return create_cq(cmd);
	case IB_USER_VERBS_CMD_RESIZE_CQ:
		return resize_cq(cmd);
	case IB_USER_VERBS_CMD_CREATE_SRQ:
	case IB_USER_VERBS_CMD_CREATE_XSRQ:
		return create_queue(cmd, QUEUE_SRQ, sizeof(struct ib_uverbs_create_srq_resp),
				    sizeof(struct ibv_srq));
	case IB_USER_VERBS_CMD_MODIFY_SRQ:
		return modify_srq(cmd);
	case IB_USER_VERBS_CMD_CREATE_QP:
		return create_qp(cmd);
	case IB_USER_VERBS_CMD_MODIFY_QP:
		return modify_qp(cmd);
	case IB_USER_VERBS_CMD_DESTROY_CQ:
		return destroy_queue(cmd, QUEUE_CQ);
	case IB_USER_VERBS_CMD_DESTROY_QP:
		return destroy_queue(cmd, QUEUE_QP);
	case IB_USER_VERBS_CMD_DESTROY_SRQ:
		return destroy_queue(cmd, QUEUE_SRQ);
	case IB_USER_VERBS_CMD_DEALLOC_PD:
	case IB_USER_VERBS_CMD_DEALLOC_MW:
	case IB_USER_VERBS_CMD_DEREG_MR:
	case IB_USER_VERBS_CMD_DESTROY_AH:
	case IB_USER_VERBS_CMD_DETACH_MCAST:
		return destroy(cmd);
	case IB_USER_VERBS_CMD_POST_SEND:
	case IB_USER_VERBS_CMD_REQ_NOTIFY_CQ:
		return -EINVAL; /* uverbs_write_shared() takes the well-formed ones */
	default:
		return forward(cmd);
	}
}

static int choose_context(struct uverbs_request *cmd, struct file *file)
{
	if (file->state == FILE_INHERITED) {
		int err = inherit_allows(cmd->op) ? inherit_reopen(to_context(file)) : -EACCES;

		if (err)
			return err;
		file = fd_file_of_type(cmd->fd, &uverbs_type);
		if (!file)
			return -EBADF;
	}
	cmd->context = to_context(file);
	return 0;
}

static int run(struct file *file, void *command)
{
	struct uverbs_request *cmd = command;
	/* Parse again: an attempt that gave -EINPROGRESS has translated the arguments. */
	int err = parse(cmd);

	if (!err)
		err = choose_context(cmd, file);
	if (!err)
		err = inherit_translate(cmd->context, cmd->op, cmd->args);
	if (!err)
		err = dispatch(cmd);
	if (!err)
		inherit_finish(cmd->context, cmd->op, cmd->args, &cmd->call);
	return err == -EPIPE ? -EIO : err;
}

int uverbs_check_region(uint64_t start, uint64_t length, uint32_t access)
{
	const uint32_t writes = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
				IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND;

	return access & IBV_ACCESS_ON_DEMAND ? 0 : memory_check(start, length, access & writes);
}

static int uverbs_write(const struct file_info *info, int fd, const void *data, size_t len)
{
	struct uverbs_request cmd = { .fd = fd, .data = data, .len = len };
	const struct ib_uverbs_reg_mr *reg = (void *)(cmd.bytes + sizeof(struct ib_uverbs_cmd_hdr));
	int err = data ? parse(&cmd) : -EFAULT;

	/* Not under the lock: faulting in a large region takes a while. */
	if (!err && cmd.op == IB_USER_VERBS_CMD_REG_MR)
		err = uverbs_check_region(reg->start, reg->length, reg->access_flags);
	return err ? err : process_run_command(fd, &uverbs_type, run, &cmd);
}

static const struct file_type uverbs_type = {
	.size = sizeof(struct context),
	.is_context = true,
	.write = uverbs_write,
	.orphan = flush_begin,
	.disown = context_disown,
	.release = context_release,
	.destroy = context_destroy,
};

int uverbs_open(dev_t node)
{
	return context_open(&uverbs_type, node);
}

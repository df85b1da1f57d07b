// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/verbs/inherit.h"

#include <string.h>

#include "preload/connection.h"
#include "preload/real.h"

/* Where a command has handles, as bits: one for each 32-bit word of its arguments. */
struct handles {
	uint32_t pd, others;
	bool creates; /* the response starts with a new one */
};

/* The arguments start after the response pointer, if there is one. */
#define WORD(name, field)	    (1U << (offsetof(struct ib_uverbs_##name, field) / 4))
#define AFTER_RESPONSE(name, field) (WORD(name, field) >> 2)
#define OWN_WORD(name, field)	    (1U << (offsetof(struct xroce_##name, field) / 4))
#define CMD(name)		    [IB_USER_VERBS_CMD_##name]

static const struct handles commands[] = {
	CMD(ALLOC_PD) = { .creates = true },
	CMD(DEALLOC_PD) = { .pd = WORD(dealloc_pd, pd_handle) },
	CMD(REG_MR) = { .pd = AFTER_RESPONSE(reg_mr, pd_handle), .creates = true },
	CMD(REREG_MR) = { .pd = AFTER_RESPONSE(rereg_mr, pd_handle),
			  .others = AFTER_RESPONSE(rereg_mr, mr_handle) },
	CMD(DEREG_MR) = { .others = WORD(dereg_mr, mr_handle) },
	CMD(ALLOC_MW) = { .pd = AFTER_RESPONSE(alloc_mw, pd_handle), .creates = true },
	CMD(DEALLOC_MW) = { .others = WORD(dealloc_mw, mw_handle) },
	CMD(CREATE_AH) = { .pd = AFTER_RESPONSE(create_ah, pd_handle), .creates = true },
	CMD(DESTROY_AH) = { .others = WORD(destroy_ah, ah_handle) },
	CMD(CREATE_CQ) = { .creates = true },
	CMD(RESIZE_CQ) = { .others = AFTER_RESPONSE(resize_cq, cq_handle) },
	CMD(DESTROY_CQ) = { .others = AFTER_RESPONSE(destroy_cq, cq_handle) },
	CMD(CREATE_SRQ) = { .pd = AFTER_RESPONSE(create_srq, pd_handle), .creates = true },
	CMD(MODIFY_SRQ) = { .others = WORD(modify_srq, srq_handle) },
	CMD(QUERY_SRQ) = { .others = AFTER_RESPONSE(query_srq, srq_handle) },
	CMD(DESTROY_SRQ) = { .others = AFTER_RESPONSE(destroy_srq, srq_handle) },
	CMD(CREATE_QP) = { .pd = WORD(ex_create_qp, pd_handle),
			   .others = WORD(ex_create_qp, send_cq_handle) |
				     WORD(ex_create_qp, recv_cq_handle),
			   .creates = true },
	CMD(MODIFY_QP) = { .others = WORD(modify_qp, qp_handle) },
	CMD(QUERY_QP) = { .others = AFTER_RESPONSE(query_qp, qp_handle) },
	CMD(DESTROY_QP) = { .others = AFTER_RESPONSE(destroy_qp, qp_handle) },
	CMD(ATTACH_MCAST) = { .others = WORD(attach_mcast, qp_handle) },
	CMD(DETACH_MCAST) = { .others = WORD(detach_mcast, qp_handle) },
	[XROCE_CMD_QUERY_MR] = { .others = OWN_WORD(query_mr, mr_handle) >> 2 },
	[XROCE_CMD_ADVISE_MR] = { .pd = OWN_WORD(advise_mr, pd_handle) >> 2 },
	[XROCE_CMD_ENABLE_TIMESTAMPS] = { .others = OWN_WORD(enable_timestamps, cq_handle) },
};

static struct handles handles_of(uint32_t op)
{
	return op < ARRAY_SIZE(commands) ? commands[op] : (struct handles){ 0 };
}

bool inherit_allows(uint32_t op)
{
	return !handles_of(op).others && op != IB_USER_VERBS_CMD_DEALLOC_PD;
}

/* Make every descriptor of a file a copy of source, with the flags that it had. */
static int replace_file(const struct file_type *type, ino_t ino, int source)
{
	for (uint32_t fd = 0; fd < fd_table.end; fd++) {
		int fd_flags, flags, err;
		struct file *file = fd_file(fd);

		if (!file || file->type != type || file->ino != ino || !fd_file_checked(fd))
			continue;
		fd_flags = REAL(fcntl)(fd, F_GETFD);
		flags = REAL(fcntl)(fd, F_GETFL);
		if (fd_flags < 0 || flags < 0 || REAL(fcntl)(source, F_SETFL, flags) ||
		    REAL(dup3)(source, fd, fd_flags & FD_CLOEXEC ? O_CLOEXEC : 0) < 0)
			return -errno;
		err = fd_install(fd, fd_file(source));
		if (err)
			return err;
	}
	return 0;
}

static int reopen_async(struct context *context, const struct context *old)
{
	struct ib_uverbs_get_context_resp response;
	int fd, err;

	if (!old->async_ino)
		return 0;
	err = context_simple_command(context, IB_USER_VERBS_CMD_GET_CONTEXT, &response,
				     sizeof(response));
	fd = err ? err : context_open_async(context);
	if (fd < 0)
		return fd;
	own_close(&context->async);
	err = replace_file(&event_file_type, old->async_ino, fd);
	fd_close(fd);
	return err;
}

int inherit_reopen(struct context *old)
{
	int fd = connection_open(true) ? -EIO : context_open(old->file.type, old->file.rdev), err;
	struct context *context;

	if (fd < 0)
		return fd;
	context = to_context(fd_file(fd));
	context->generation = old->generation + HANDLE_LIMIT;
	err = reopen_async(context, old);
	if (!err)
		err = replace_file(old->file.type, old->file.ino, fd);
	fd_close(fd);
	return err;
}

static int add_substitute_pd(struct context *context, uint32_t *handle)
{
	struct substitute_pd *pd = malloc(sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp response;
	int err = pd ? context_simple_command(context, IB_USER_VERBS_CMD_ALLOC_PD, &response,
					      sizeof(response))
		     : -ENOMEM;

	if (err) {
		free(pd);
		return err;
	}
	pd->inherited = *handle;
	pd->handle = *handle = response.pd_handle;
	list_append(&context->substitute_pds, &pd->node);
	return 0;
}

static int translate_pd(struct context *context, uint32_t op, uint32_t *handle)
{
	struct substitute_pd *pd;

	if (context_translate(context, handle))
		return 0;
	list_for_each(pd, &context->substitute_pds, node) {
		if (pd->inherited == *handle) {
			*handle = pd->handle;
			return 0;
		}
	}
	return op == IB_USER_VERBS_CMD_DEALLOC_PD ? -EACCES : add_substitute_pd(context, handle);
}

int inherit_translate(struct context *context, uint32_t op, void *args)
{
	struct handles handles = handles_of(op);
	uint32_t *words = args;

	if (!context->generation)
		return 0;
	if (op == IB_USER_VERBS_CMD_CREATE_QP && ((struct ib_uverbs_ex_create_qp *)args)->is_srq)
		handles.others |= WORD(ex_create_qp, srq_handle);
	if (op == IB_USER_VERBS_CMD_REREG_MR &&
	    !(words[__builtin_ctz(AFTER_RESPONSE(rereg_mr, flags))] & IBV_REREG_MR_CHANGE_PD))
		handles.pd = 0;
	for (unsigned int left = handles.others; left; left &= left - 1)
		if (!context_translate(context, &words[__builtin_ctz(left)]))
			return -EACCES;
	return handles.pd ? translate_pd(context, op, &words[__builtin_ctz(handles.pd)]) : 0;
}

void inherit_finish(struct context *context, uint32_t op, const void *args, struct rpc_call *call)
{
	const struct ib_uverbs_dealloc_pd *dealloc = args;
	struct substitute_pd *pd;
	uint32_t handle;

	if (handles_of(op).creates && call->reply_len >= sizeof(handle)) {
		memcpy(&handle, call->reply, sizeof(handle));
		handle |= context->generation;
		memcpy(call->reply, &handle, sizeof(handle));
	}
	if (op != IB_USER_VERBS_CMD_DEALLOC_PD)
		return;
	list_for_each_safe(pd, &context->substitute_pds, node) {
		if (pd->handle == dealloc->pd_handle) {
			list_remove(&pd->node);
			free(pd);
		}
	}
}

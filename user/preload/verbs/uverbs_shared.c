// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The two commands on the data path, which never reach the daemon's socket. */
#include <string.h>

#include "preload/verbs/context.h"
#include "preload/verbs/uverbs.h"

static int post_send(struct context *context, const void *args)
{
	struct ib_uverbs_post_send post;
	enum xroce_qp_state state;

	memcpy(&post, args, sizeof(post));
	if (!context_translate(context, &post.qp_handle))
		return -EACCES;
	if (post.wr_count || post.qp_handle >= XROCE_MAX_QP)
		return -EINVAL;
	state = context_qp_state(context, post.qp_handle);
	/* The provider has queued the requests already, so ring even to have them discarded. */
	context_ring_doorbell(context, post.qp_handle);
	return state < XROCE_QPS_RTS ? -EINVAL : 0;
}

static int req_notify_cq(struct context *context, const void *args)
{
	struct ib_uverbs_req_notify_cq notify;

	memcpy(&notify, args, sizeof(notify));
	if (!context_translate(context, &notify.cq_handle))
		return -EACCES;
	if (notify.cq_handle >= XROCE_MAX_CQ)
		return -EINVAL;
	__atomic_fetch_or(&context->doorbell->cq_arm[notify.cq_handle],
			  notify.solicited_only ? XROCE_CQ_ARM_SOLICITED : XROCE_CQ_ARM_NEXT,
			  __ATOMIC_SEQ_CST);
	/* The program polls next: either it sees a completion, or the daemon sees the CQ armed. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return 0;
}

bool uverbs_write_shared(struct file *file, const void *data, size_t len, int *err)
{
	int (*run)(struct context * context, const void *args);
	struct ib_uverbs_cmd_hdr header;

	if (len < sizeof(header) || !data)
		return false;
	memcpy(&header, data, sizeof(header));
	len -= sizeof(header);
	if (header.command == IB_USER_VERBS_CMD_POST_SEND &&
	    len == sizeof(struct ib_uverbs_post_send))
		run = post_send;
	else if (header.command == IB_USER_VERBS_CMD_REQ_NOTIFY_CQ &&
		 len == sizeof(struct ib_uverbs_req_notify_cq))
		run = req_notify_cq;
	else
		return false;
	*err = file->state == FILE_INHERITED
		       ? -EACCES
		       : run(to_context(file), (const char *)data + sizeof(header));
	return true;
}

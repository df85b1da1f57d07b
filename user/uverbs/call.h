/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The handlers of the kernel's uverbs commands. */
#ifndef XROCE_UVERBS_CALL_H
#define XROCE_UVERBS_CALL_H

#include "uverbs/context.h"

struct call {
	struct context *ctx;
	struct command *cmd;
	/* Both are at least as large as the command's structures, and padded with zeros. */
	const void *in;
	void *out;
	size_t out_room; /* for an extended command: how much of out the library knows about */
	void *driver_out;

	/* The command's address vector. A handler that keeps the route sets it to NULL here. */
	struct path path;
	int path_error;
	char path_fault[QP_TEXT_LEN];
};

typedef int uverbs_handler(struct call *call);

/* These fill in the call's path, which can mean asking the kernel. */
void uverbs_resolve_ah(struct call *call);
void uverbs_resolve_qp(struct call *call);

/* device.c */
uverbs_handler uverbs_get_context, uverbs_query_device, uverbs_ex_query_device, uverbs_query_port;
/* keys.c */
uverbs_handler uverbs_alloc_pd, uverbs_dealloc_pd, uverbs_reg_mr, uverbs_dereg_mr, uverbs_alloc_mw,
	uverbs_dealloc_mw;
/* cq.c */
uverbs_handler uverbs_create_comp_channel, uverbs_create_cq, uverbs_ex_create_cq, uverbs_resize_cq,
	uverbs_destroy_cq;
/* qp.c and qp_attr.c */
uverbs_handler uverbs_create_qp, uverbs_ex_create_qp, uverbs_destroy_qp, uverbs_modify_qp,
	uverbs_query_qp;
/* srq.c */
uverbs_handler uverbs_create_srq, uverbs_modify_srq, uverbs_query_srq, uverbs_destroy_srq;
/* ah.c */
uverbs_handler uverbs_create_ah, uverbs_destroy_ah;
/* mcast.c */
uverbs_handler uverbs_attach_mcast, uverbs_detach_mcast;

#endif

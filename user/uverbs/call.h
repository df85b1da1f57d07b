/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A uverbs command, as its handler sees it. */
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

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The file behind a persistent region. The client opens it, and the daemon only ever syncs it. */
#ifndef XROCE_UVERBS_BACKING_H
#define XROCE_UVERBS_BACKING_H

#include "uverbs/call.h"

struct backing;

/* Take over the descriptor that came with the command, if any. Returns 0 or -errno. */
int backing_adopt(struct call *call, struct backing **out);
/* These take NULL, for volatile memory. */
void backing_release(struct context *ctx, struct backing *backing);
/* On a worker. Like an access to the context's memory, it holds up no other context. */
int backing_sync(struct context *ctx, struct backing *backing);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * New work on a context that came through a fork. librdmacm opens each device once and keeps it and
 * one PD for ever, so a child's own ids come with its parent's context. The child's first command
 * puts a new context behind the same descriptors. A PD of the parent gets a substitute when it is
 * first named, and the parent's other objects give EACCES. These calls need the lock.
 */
#ifndef XROCE_PRELOAD_VERBS_INHERIT_H
#define XROCE_PRELOAD_VERBS_INHERIT_H

#include "base/rpc.h"
#include "preload/verbs/context.h"

/* Whether a command can do without the parent's objects, other than its PDs. */
bool inherit_allows(uint32_t op);
/* Replace an inherited context, which may be freed. Returns 0 or -errno. */
int inherit_reopen(struct context *old);

/* Turn the handles in a command's arguments into the daemon's. Returns 0 or -errno. */
int inherit_translate(struct context *context, uint32_t op, void *args);
/* After the command has succeeded. */
void inherit_finish(struct context *context, uint32_t op, const void *args, struct rpc_call *call);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A program that only polls a CQ makes no call in which to notice the daemon's death, so a thread
 * watches for it as long as a device is open. These calls need the lock.
 */
#ifndef XROCE_PRELOAD_VERBS_WATCHER_H
#define XROCE_PRELOAD_VERBS_WATCHER_H

#include "preload/verbs/context.h"

/* Returns 0 or -errno. The context's node takes it off the list again. */
int watcher_add(struct context *context);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Once the daemon is dead, the library ends a context's work requests itself. With the lock. */
#ifndef XROCE_PRELOAD_VERBS_FLUSH_H
#define XROCE_PRELOAD_VERBS_FLUSH_H

#include "preload/verbs/context.h"

/* Report IBV_EVENT_DEVICE_FATAL and put every QP in the error state. */
void flush_begin(struct file *file);
/* Complete what has been posted so far, as far as the CQs have room. */
void flush_context(struct context *context);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The library's one lock, and what a fork does to its state. */
#ifndef XROCE_PRELOAD_PROCESS_H
#define XROCE_PRELOAD_PROCESS_H

#include "base/util.h"

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/*
 * Take the lock and hold off cancellation. Fails if the state is not the caller's to change: in a
 * child of vfork, or in a signal handler or hook that has interrupted the lock's holder.
 */
bool process_lock(void) __attribute__((warn_unused_result));
/* Also puts errno back as it was. */
void process_unlock(void);
/* Whether the library's state has come through a fork. Needs no lock. */
bool process_is_child(void);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The library's one lock, and what a fork does to its state. */
#ifndef XROCE_PRELOAD_PROCESS_H
#define XROCE_PRELOAD_PROCESS_H

#include "base/util.h"

struct file;
struct file_type;

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/*
 * Take the lock and hold off cancellation. Fails if the state is not the caller's to change: in a
 * child of vfork, or in a signal handler or hook that has interrupted the lock's holder.
 */
bool process_lock(void) __attribute__((warn_unused_result));
/* Also puts errno back as it was. */
void process_unlock(void);
/* How many forks the library's state has come through. Needs no lock. */
unsigned int process_forks(void);

/*
 * Run a command on fd's file, taking the lock for it. While the result is -EINPROGRESS, wait a
 * little with the lock free and run it again.
 */
int process_run_command(int fd, const struct file_type *type,
			int (*run)(struct file *file, void *command), void *command);

#endif

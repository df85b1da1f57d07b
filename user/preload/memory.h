/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* This process's memory, as the daemon will reach it. */
#ifndef XROCE_PRELOAD_MEMORY_H
#define XROCE_PRELOAD_MEMORY_H

#include "base/util.h"

/* If this is 1, a process that is not dumpable becomes so while it opens its memory. */
#define MEMORY_DUMPABLE_ENV "XROCE_ALLOW_DUMPABLE"

/* With the lock: the descriptor for /proc/self/mem, opened on first use, or -errno. */
int memory_fd(void);
/* With the lock: the guard of struct xroce_open_device, mapped on first use, or 0. */
uint64_t memory_guard(void);
/* In the child of a fork. */
void memory_disown(void);

/* Check a range as pinning it would, and fault it in. Returns 0, -EFAULT or -EINVAL. */
int memory_check(uint64_t start, uint64_t len, bool writable);

#endif

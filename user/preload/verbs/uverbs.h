/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* /dev/infiniband/uverbsN. */
#ifndef XROCE_PRELOAD_VERBS_UVERBS_H
#define XROCE_PRELOAD_VERBS_UVERBS_H

#include "preload/file.h"
#include "preload/process.h"

#define UVERBS_NODE_NAME "uverbs%u"

/* With the lock. Returns a descriptor or -errno. */
int uverbs_open(dev_t node);

/*
 * If the command is one that needs only shared memory, carry it out, set err to 0 or -errno and
 * return true. Needs only a hold on the file.
 */
bool uverbs_write_shared(struct file *file, const void *data, size_t len, int *err);

/* Check a region's memory as the kernel does, without the lock. Returns 0 or -errno. */
int uverbs_check_region(uint64_t start, uint64_t length, uint32_t access);

/* Access flags to add to this thread's REG_MR command. */
extern THREAD_LOCAL uint32_t uverbs_optional_access;

#endif

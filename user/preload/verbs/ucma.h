/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* /dev/infiniband/rdma_cm. */
#ifndef XROCE_PRELOAD_VERBS_UCMA_H
#define XROCE_PRELOAD_VERBS_UCMA_H

#include <sys/types.h>

#define UCMA_NODE_NAME "rdma_cm"

/* With the lock. Returns a descriptor or -errno. */
int ucma_open(dev_t node);

#endif

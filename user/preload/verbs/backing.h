/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The file behind a persistent region, which the daemon syncs when a peer sends a FLUSH. */
#ifndef XROCE_PRELOAD_VERBS_BACKING_H
#define XROCE_PRELOAD_VERBS_BACKING_H

#include "base/util.h"

/* A descriptor, or -1 unless the whole range is a shared mapping of one file that is durable. */
int backing_open(uint64_t start, uint64_t len);
void backing_close(int fd);

#endif

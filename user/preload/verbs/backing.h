/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The file behind a persistent region, which the daemon syncs when a peer sends a FLUSH. */
#ifndef XROCE_PRELOAD_VERBS_BACKING_H
#define XROCE_PRELOAD_VERBS_BACKING_H

#include "base/util.h"

/* Returns 0 or -errno. *fd is -1 if the range is all volatile memory, which has nothing to sync. */
int backing_open(uint64_t start, uint64_t len, int *fd);
void backing_close(int fd);

#endif

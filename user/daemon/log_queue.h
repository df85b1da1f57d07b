/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Standard error may be a pipe or a terminal that nobody reads, so a thread of its own writes to
 * it. Lines that find the queue to that thread full are dropped and counted.
 */
#ifndef XROCE_DAEMON_LOG_QUEUE_H
#define XROCE_DAEMON_LOG_QUEUE_H

#include <stdint.h>

/* Before other threads start. The queue is written out at exit. Returns 0 or -errno. */
int log_queue_start(void);
uint64_t log_queue_drops(void);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Giving free heap back to the kernel. That can take tens of milliseconds and cannot be cut into
 * slices, so a thread of ordinary priority does it, which the programs on its CPU can preempt.
 */
#ifndef XROCE_DAEMON_HEAP_H
#define XROCE_DAEMON_HEAP_H

/* Call before the sandbox forbids setting a priority. Returns 0 or -errno. */
int heap_start(void);

/* Returns when it is done: a caller that went on could wait in malloc() with a worker paused. */
void heap_trim(void);

#endif

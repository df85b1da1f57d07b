/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Verbs programs spin on their CQs, and a daemon that has to wait its turn behind them adds
 * milliseconds to every message.
 */
#ifndef XROCE_DAEMON_PRIORITY_H
#define XROCE_DAEMON_PRIORITY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* When a thread last looked at its use of the CPU, and its CPU time then. */
struct cpu_usage {
	uint64_t checked, cpu_time;
};

/*
 * Get ahead of them as far as allowed; the child and its threads inherit it. Returns a descriptor
 * that is readable when the parent should call priority_serve(), or -1 with errno set.
 */
int priority_raise(bool never_sleeps);

/* Give the priority back to a thread of the child, which has no privilege to take it. */
void priority_serve(pid_t child);

/*
 * A thread that is ahead gets its core when it is woken, but cannot yield it. This puts the calling
 * thread level with the programs, or ahead again.
 */
void priority_go_ahead(bool ahead);

/*
 * Sleep briefly if this thread has hardly slept since the last check. A program that shares its
 * CPU with a real-time thread does not run until then.
 */
void priority_throttle(struct cpu_usage *usage, uint64_t now);

#endif

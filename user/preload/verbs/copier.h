/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The thread through which the daemon reaches the memory of a context that has on-demand regions,
 * so that the kernel checks the pages' protections. These calls need the lock. The thread takes
 * none, because a command can wait for an access.
 */
#ifndef XROCE_PRELOAD_VERBS_COPIER_H
#define XROCE_PRELOAD_VERBS_COPIER_H

#include <pthread.h>
#include <xroce/verbs.h>

#include "base/util.h"

struct copier {
	struct xroce_copier *shared; /* NULL unless the thread runs */
	pthread_t thread;
	_Atomic bool stopping;
};

/* False if a seccomp filter, or the kernel, refuses the system calls that it makes. */
bool copier_is_possible(void);
/* The shared part lies at that offset in fd. Returns 0 or -errno. */
int copier_start(struct copier *copier, int fd, uint64_t offset);
/* Waits for any access under way. Harmless if it does not run. */
void copier_stop(struct copier *copier);
/* In the child of a fork. */
void copier_disown(struct copier *copier);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The library's own threads. */
#ifndef XROCE_PRELOAD_THREAD_H
#define XROCE_PRELOAD_THREAD_H

#include <pthread.h>

/*
 * Start a joinable thread that takes no signals. Returns 0, or complains and returns -errno. job
 * follows "the thread that".
 */
int thread_start(pthread_t *thread, void *(*run)(void *), void *arg, const char *job);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A sleeping lock that is granted in the order of asking. Unlike a mutex, it may be released by
 * another thread than the one that took it.
 */
#ifndef XROCE_BASE_TICKET_LOCK_H
#define XROCE_BASE_TICKET_LOCK_H

#include <pthread.h>

#include "base/util.h"

struct ticket_lock {
	pthread_mutex_t mutex;
	pthread_cond_t released;
	uint32_t next, serving;
};

#define TICKET_LOCK_INITIALIZER                                                          \
	{                                                                                \
		.mutex = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER \
	}

/* Locking takes two calls, so that a thread can queue for several locks at once. */
uint32_t ticket_take(struct ticket_lock *lock);
void ticket_wait(struct ticket_lock *lock, uint32_t ticket);
bool ticket_try_lock(struct ticket_lock *lock);
void ticket_unlock(struct ticket_lock *lock);

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/ticket_lock.h"

uint32_t ticket_take(struct ticket_lock *lock)
{
	return __atomic_fetch_add(&lock->next, 1, __ATOMIC_RELAXED);
}

void ticket_wait(struct ticket_lock *lock, uint32_t ticket)
{
	if (__atomic_load_n(&lock->serving, __ATOMIC_ACQUIRE) == ticket)
		return;
	pthread_mutex_lock(&lock->mutex);
	while (lock->serving != ticket)
		pthread_cond_wait(&lock->released, &lock->mutex);
	pthread_mutex_unlock(&lock->mutex);
}

bool ticket_try_lock(struct ticket_lock *lock)
{
	uint32_t ticket = __atomic_load_n(&lock->serving, __ATOMIC_ACQUIRE);

	return __atomic_compare_exchange_n(&lock->next, &ticket, ticket + 1, false,
					   __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void ticket_unlock(struct ticket_lock *lock)
{
	pthread_mutex_lock(&lock->mutex);
	__atomic_store_n(&lock->serving, lock->serving + 1, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&lock->mutex);
	pthread_cond_broadcast(&lock->released);
}

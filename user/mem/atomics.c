// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "mem/atomics.h"

#include <pthread.h>

/* However a word is shared and mapped, its offset in the page is the same. */
#define LOCKS (4096 / sizeof(uint64_t))

/* An atomic that is under way without the mutex. */
struct claim {
	struct claim *next;
	uid_t user;
};

struct lock {
	pthread_mutex_t mutex;
	struct claim *claims;
	pthread_cond_t claim_ended;
};

static struct lock locks[LOCKS] = { [0 ... LOCKS - 1] = { PTHREAD_MUTEX_INITIALIZER, NULL,
							  PTHREAD_COND_INITIALIZER } };

/* The link that points to the user's claim, or would. */
static struct claim **link_to(struct lock *lock, uid_t user)
{
	struct claim **link = &lock->claims;

	while (*link && (*link)->user != user)
		link = &(*link)->next;
	return link;
}

/* NULL if the word cannot be read, or the deadline passes. */
static struct lock *lock_word(struct memory *mem, uid_t user, uint64_t addr)
{
	struct lock *lock = &locks[addr / sizeof(uint64_t) % LOCKS];
	struct timespec deadline = { min(memory_deadline / SEC, INT32_MAX), memory_deadline % SEC };
	uint64_t unused;

	/* Take any page fault first, so that other clients do not wait for it. */
	if (!memory_read(mem, addr, &unused, sizeof(unused)))
		return NULL;
	pthread_mutex_lock(&lock->mutex);
	while (*link_to(lock, user)) {
		if (pthread_cond_clockwait(&lock->claim_ended, &lock->mutex, CLOCK_MONOTONIC,
					   &deadline)) {
			pthread_mutex_unlock(&lock->mutex);
			return NULL;
		}
	}
	return lock;
}

bool atomics_run(struct memory *mem, uid_t user, uint64_t addr, const struct atomic_op *op,
		 uint64_t *original)
{
	struct lock *lock = lock_word(mem, user, addr);
	bool done;

	if (!lock)
		return false;
	done = memory_read_modify_write(mem, addr, op, original);
	pthread_mutex_unlock(&lock->mutex);
	return done;
}

bool atomics_run_within_user(struct memory *mem, uid_t user, uint64_t addr,
			     const struct atomic_op *op, uint64_t *original)
{
	struct lock *lock = lock_word(mem, user, addr);
	struct claim claim = { .user = user };
	bool done;

	if (!lock)
		return false;
	*link_to(lock, user) = &claim;
	pthread_mutex_unlock(&lock->mutex);

	done = memory_read_modify_write(mem, addr, op, original);

	pthread_mutex_lock(&lock->mutex);
	*link_to(lock, user) = claim.next;
	pthread_cond_broadcast(&lock->claim_ended);
	pthread_mutex_unlock(&lock->mutex);
	return done;
}

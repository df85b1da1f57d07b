// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "mem/copier.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/timer.h"
#include "mem/atomics.h"

/* The client can change the futex, and so make us miss any wake-up. */
#define ABANDON_CHECK (10 * MSEC)

_Static_assert(MEMORY_PIECES_MAX <= XROCE_COPY_PIECES, "an access is one request");

/* Returns the bytes moved. */
static size_t request(struct copier *copier, bool is_write, uint64_t addr, uint32_t count,
		      size_t len)
{
	struct xroce_copier *shared = copier->shared;
	uint32_t done, moved;

	shared->is_write = is_write;
	shared->addr = addr;
	shared->count = count;
	__atomic_store_n(&shared->requested, ++copier->requested, __ATOMIC_RELEASE);
	syscall(SYS_futex, &shared->requested, FUTEX_WAKE, 1);
	while ((done = __atomic_load_n(&shared->done, __ATOMIC_ACQUIRE)) != copier->requested) {
		if (clock_now() >= memory_deadline)
			copier_abandon(copier);
		if (__atomic_load_n(&copier->abandoned, __ATOMIC_RELAXED))
			return 0;
		syscall(SYS_futex, &shared->done, FUTEX_WAIT, done,
			&(struct timespec){ .tv_nsec = ABANDON_CHECK });
	}
	moved = __atomic_load_n(&shared->moved, __ATOMIC_RELAXED);
	return min(moved, len);
}

/* Returns the pieces' total length, or 0 if there is to be no request. */
static size_t set_lengths(struct copier *copier, const struct iovec *pieces, int count)
{
	size_t len = 0;

	if (__atomic_load_n(&copier->abandoned, __ATOMIC_RELAXED))
		return 0;
	for (int i = 0; i < count; i++) {
		copier->shared->lengths[i] = pieces[i].iov_len;
		len += pieces[i].iov_len;
	}
	return len <= XROCE_COPY_BYTES ? len : 0;
}

static size_t read_memory(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			  int count)
{
	struct copier *copier = container_of(memory, struct copier, memory);
	size_t len = set_lengths(copier, pieces, count);
	size_t moved = len ? request(copier, false, addr, count, len) : 0;

	for (size_t at = 0; at < moved; at += pieces++->iov_len)
		memcpy(pieces->iov_base, copier->shared->data + at,
		       min(pieces->iov_len, moved - at));
	return moved;
}

static size_t write_memory(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			   int count)
{
	struct copier *copier = container_of(memory, struct copier, memory);
	size_t len = set_lengths(copier, pieces, count);

	for (size_t at = 0; at < len; at += pieces++->iov_len)
		memcpy(copier->shared->data + at, pieces->iov_base, pieces->iov_len);
	return len ? request(copier, true, addr, count, len) : 0;
}

static bool atomic(struct memory *memory, uint64_t addr, const struct atomic_op *op,
		   uint64_t *original)
{
	return atomics_run_within_user(memory, container_of(memory, struct copier, memory)->user,
				       addr, op, original);
}

void copier_open(struct copier *copier, struct xroce_copier *shared, uid_t user)
{
	*copier = (struct copier){
		.memory = { .read = read_memory,
			    .write = write_memory,
			    .atomic = atomic,
			    .vectored = true },
		.shared = shared,
		.user = user,
	};
	shared->requested = shared->done = 0;
}

void copier_abandon(struct copier *copier)
{
	__atomic_store_n(&copier->abandoned, true, __ATOMIC_RELAXED);
}

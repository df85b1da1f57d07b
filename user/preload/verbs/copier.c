// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/verbs/copier.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "preload/real.h"
#include "preload/thread.h"

bool copier_is_possible(void)
{
	char from = 0, to;
	struct iovec source = { &from, 1 }, target = { &to, 1 };

	return process_vm_readv(gettid(), &target, 1, &source, 1, 0) == 1 &&
	       process_vm_writev(gettid(), &source, 1, &target, 1, 0) == 1;
}

/*
 * These calls fail where memcpy() would raise a signal. Pinning a range's pages is a barrier, so
 * the pieces become visible in order.
 */
static uint32_t copy(struct xroce_copier *shared, pid_t self)
{
	struct iovec buffer = { shared->data, sizeof(shared->data) }, ranges[XROCE_COPY_PIECES];
	uint32_t count = min(shared->count, XROCE_COPY_PIECES);
	uint64_t addr = shared->addr;
	ssize_t moved;

	for (uint32_t i = 0; i < count; i++) {
		ranges[i] = (struct iovec){ to_pointer(addr), shared->lengths[i] };
		addr += ranges[i].iov_len;
	}
	moved = (shared->is_write ? process_vm_writev : process_vm_readv)(self, &buffer, 1, ranges,
									  count, 0);
	return max(moved, 0);
}

static void *serve(void *arg)
{
	struct copier *copier = arg;
	struct xroce_copier *shared = copier->shared;
	/* The pid would name the main thread, which may have called pthread_exit(). */
	pid_t self = gettid();
	uint32_t done = 0;

	pthread_setname_np(pthread_self(), "xroce-copier");
	for (;;) {
		uint32_t requested = __atomic_load_n(&shared->requested, __ATOMIC_ACQUIRE);

		if (copier->stopping)
			return NULL;
		if (requested == done) {
			syscall(SYS_futex, &shared->requested, FUTEX_WAIT, done, NULL);
			continue;
		}
		shared->moved = copy(shared, self);
		done = requested;
		__atomic_store_n(&shared->done, done, __ATOMIC_RELEASE);
		syscall(SYS_futex, &shared->done, FUTEX_WAKE, 1);
	}
}

int copier_start(struct copier *copier, int fd, uint64_t offset)
{
	void *shared = mmap(NULL, sizeof(*copier->shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			    (off_t)offset);
	int err;

	if (shared == MAP_FAILED)
		return -errno;
	copier->shared = shared;
	err = thread_start(&copier->thread, serve, copier, "serves on-demand regions");
	if (err)
		copier_disown(copier);
	return err;
}

void copier_stop(struct copier *copier)
{
	if (!copier->shared)
		return;
	copier->stopping = true;
	/* In case the thread is about to wait. */
	__atomic_fetch_add(&copier->shared->requested, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, &copier->shared->requested, FUTEX_WAKE, 1);
	pthread_join(copier->thread, NULL);
	copier_disown(copier);
}

void copier_disown(struct copier *copier)
{
	if (copier->shared)
		munmap(copier->shared, sizeof(*copier->shared));
	copier->shared = NULL;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>

#include "preload/complain.h"
#include "preload/file.h"
#include "preload/mappings.h"
#include "preload/real.h"

/* The kernel holds mmap_lock for a whole madvise(), and the daemon needs it to reach our memory. */
#define POPULATE_STEP (UINT64_C(2) << 20)

static struct own_fd memory;
/* It was opened through a thread. When that one ends, the daemon no longer recognises it. */
static bool is_per_thread;
static bool may_be_dumpable;
static void *guard;

/* Read at load time, because a server may clear its environment before it opens a device. */
static __attribute__((constructor)) void read_environment(void)
{
	const char *value = secure_getenv(MEMORY_DUMPABLE_ENV);

	may_be_dumpable = value && !strcmp(value, "1");
}

/* Older kernels open the file of a thread that has ended, and then read nothing from it. */
static int open_if_readable(const char *path)
{
	int fd = REAL(open)(path, O_RDWR | O_CLOEXEC);
	char byte;

	if (fd < 0)
		return -errno;
	if (pread(fd, &byte, 1, (off_t)(uintptr_t)&may_be_dumpable) == 1)
		return fd;
	REAL(close)(fd);
	return -ESRCH;
}

/* /proc/self is the main thread, which may have called pthread_exit(). */
static int open_memory(bool *per_thread)
{
	int fd = open_if_readable("/proc/self/mem");

	*per_thread = fd < 0;
	return fd < 0 ? open_if_readable("/proc/thread-self/mem") : fd;
}

/* Meanwhile the process's new user can trace it, and read whatever it learnt as root. */
static int open_while_dumpable(bool *per_thread)
{
	int fd;

	if (prctl(PR_GET_DUMPABLE) == 1 || prctl(PR_SET_DUMPABLE, 1))
		return -EACCES;
	fd = open_memory(per_thread);
	if (prctl(PR_SET_DUMPABLE, 0))
		complain("cannot stop being dumpable: %m");
	return fd;
}

int memory_fd(void)
{
	int old = own_fd(&memory), fd, err;
	bool per_thread;

	if (old >= 0 && !is_per_thread)
		return old;
	fd = open_memory(&per_thread);
	if (fd == -EACCES && may_be_dumpable)
		fd = open_while_dumpable(&per_thread);
	if (fd < 0)
		return old >= 0 ? old : fd;
	own_close(&memory);
	is_per_thread = per_thread;
	err = own_adopt(&memory, fd);
	return err ? err : memory.fd;
}

uint64_t memory_guard(void)
{
	/* Programs lie above half of the address space, and sanitizers' shadows below a quarter. */
	uintptr_t quarter = (uintptr_t)&guard / 4, page = getpagesize(), random;
	void *wanted, *got;

	if (guard || getrandom(&random, sizeof(random), GRND_NONBLOCK) != sizeof(random))
		return (uintptr_t)guard;
	wanted = to_pointer((quarter + random % quarter) & -page);
	got = mmap(wanted, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (got == wanted && !madvise(got, page, MADV_DONTFORK))
		guard = got;
	else if (got != MAP_FAILED)
		munmap(got, page);
	return (uintptr_t)guard;
}

void memory_disown(void)
{
	guard = NULL;
	own_close(&memory);
}

static bool allows(const struct mapping *map, void *writing)
{
	return *(bool *)writing ? map->writable : map->readable;
}

/* Linux before 5.14 has no MADV_POPULATE. There the daemon's first access faults the pages in. */
static bool is_mapped(uint64_t start, uint64_t end, bool writable)
{
	return mappings_cover(start, end, allows, &writable) == end;
}

static bool populate(uint64_t start, uint64_t end, int advice)
{
	while (start < end) {
		uint64_t len = min(end - start, POPULATE_STEP - start % POPULATE_STEP);

		if (madvise(to_pointer(start), len, advice))
			return false;
		start += len;
	}
	return true;
}

int memory_check(uint64_t start, uint64_t len, bool writable)
{
	int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
	uint64_t page_mask = getpagesize() - 1, first = start & ~page_mask, end;

	if (__builtin_add_overflow(start, len, &end) || end + page_mask < end)
		return -EINVAL;
	if (!len || populate(first, end, advice))
		return 0;
	/* An empty range fails only if the kernel does not know the advice. */
	if (errno == EINVAL && madvise(to_pointer(first), 0, advice))
		return is_mapped(start, end, writable) ? 0 : -EFAULT;
	return -EFAULT;
}

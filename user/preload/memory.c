// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/memory.h"

#include <sys/mman.h>

#include "preload/file.h"
#include "preload/hook.h"

static struct own_fd memory;

int memory_fd(void)
{
	int fd = own_fd(&memory), err;

	if (fd >= 0)
		return fd;
	fd = REAL(open)("/proc/self/mem", O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = own_adopt(&memory, fd);
	return err ? err : memory.fd;
}

void memory_disown(void)
{
	own_close(&memory);
}

/* Before Linux 5.14. The daemon's first access then faults the pages in. */
static bool mappings_cover(uint64_t start, uint64_t end, bool writable)
{
	/* With "c", reading it is no cancellation point. */
	FILE *maps = REAL(fopen)("/proc/thread-self/maps", "rec");
	char *line = NULL;
	size_t size = 0;

	if (!maps)
		return false;
	while (start < end && getline(&line, &size, maps) > 0) {
		char *at;
		uint64_t low = strtoull(line, &at, 16), high = strtoull(at + 1, &at, 16);

		if (high <= start)
			continue;
		if (low > start || (writable ? at[2] != 'w' : at[1] != 'r'))
			break;
		start = high;
	}
	free(line);
	fclose(maps);
	return start >= end;
}

int memory_check(uint64_t start, uint64_t len, bool writable)
{
	int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
	uint64_t page_mask = getpagesize() - 1, first = start & ~page_mask, end;

	if (__builtin_add_overflow(start, len, &end) || end + page_mask < end)
		return -EINVAL;
	if (!len || !madvise(to_pointer(first), end - first, advice))
		return 0;
	/* An empty range fails only if the kernel does not know the advice. */
	if (errno == EINVAL && madvise(to_pointer(first), 0, advice))
		return mappings_cover(start, end, writable) ? 0 : -EFAULT;
	return -EFAULT;
}

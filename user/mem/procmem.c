// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "mem/procmem.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

static int fd_of(const struct memory *memory)
{
	return container_of(memory, struct procmem, memory)->fd;
}

static bool procmem_read(struct memory *memory, uint64_t addr, void *buf, size_t len)
{
	return pread(fd_of(memory), buf, len, addr) == (ssize_t)len;
}

/* The kernel copies each element of a vector separately, and in order. */
static size_t procmem_write(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			    int count)
{
	ssize_t written = pwritev(fd_of(memory), pieces, count, addr);

	return max(written, 0);
}

/* A pipe, a socket or a file would let a client block a worker, or use it to write elsewhere. */
static bool is_procmem(int fd)
{
	static const char suffix[] = "/mem";
	char link[32], path[256];
	struct statfs fs;
	ssize_t len;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	len = readlink(link, path, sizeof(path));
	return len >= (ssize_t)strlen(suffix) &&
	       !memcmp(path + len - strlen(suffix), suffix, strlen(suffix)) &&
	       (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR && !fstatfs(fd, &fs) &&
	       fs.f_type == PROC_SUPER_MAGIC;
}

int procmem_open(struct procmem *mem, int fd)
{
	if (!is_procmem(fd))
		return -EBADF;
	*mem = (struct procmem){ { procmem_read, procmem_write }, fd };
	return 0;
}

void procmem_close(struct procmem *mem)
{
	close(mem->fd);
}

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

#include "mem/atomics.h"

static int fd_of(const struct memory *memory)
{
	return container_of(memory, struct procmem, memory)->fd;
}

static size_t procmem_read(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			   int count)
{
	ssize_t got = preadv(fd_of(memory), pieces, count, addr);

	return max(got, 0);
}

/* The kernel copies each element of a vector separately, and in order. */
static size_t procmem_write(struct memory *memory, uint64_t addr, const struct iovec *pieces,
			    int count)
{
	ssize_t written = pwritev(fd_of(memory), pieces, count, addr);

	return max(written, 0);
}

static bool procmem_atomic(struct memory *memory, uint64_t addr, const struct atomic_op *op,
			   uint64_t *original)
{
	return atomics_run(memory, container_of(memory, struct procmem, memory)->user, addr, op,
			   original);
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
	*mem = (struct procmem){
		.memory = { .read = procmem_read,
			    .write = procmem_write,
			    .atomic = procmem_atomic },
		.fd = fd,
	};
	return 0;
}

void procmem_close(struct procmem *mem)
{
	close(mem->fd);
}

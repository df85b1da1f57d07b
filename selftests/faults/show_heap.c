// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Preloaded into the daemon, this says how much heap is in use whenever a client connects. */
#include <malloc.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *len,
						   int flags)
{
	struct mallinfo2 heap = mallinfo2();

	fprintf(stderr, "heap %zu\n", heap.uordblks + heap.hblkhd);
	return syscall(SYS_accept4, fd, addr.__sockaddr__, len, flags);
}

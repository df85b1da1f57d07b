// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Preloaded into the daemon, this tries what the sandbox forbids whenever a client connects. */
#include <errno.h>
#include <netpacket/packet.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void report(const char *what, bool worked)
{
	fprintf(stderr, "tried %s: %s\n", what, worked ? "allowed" : strerrorname_np(errno));
}

static bool can_fork(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	return child > 0;
}

/* None of these gives EPERM to an ordinary process without privilege. */
__attribute__((visibility("default"))) int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *len,
						   int flags)
{
	report("fork", can_fork());
	report("exec", !execl("/bin/true", "true", NULL));
	report("kill", !kill(getpid(), 0));
	report("tcp", socket(AF_INET, SOCK_STREAM, 0) >= 0);
	report("unix", socket(AF_UNIX, SOCK_DGRAM, 0) >= 0);
	report("promiscuous", !setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, NULL, 0));
	report("code", mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	return syscall(SYS_accept4, fd, addr.__sockaddr__, len, flags);
}

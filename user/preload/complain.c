// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/complain.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/file.h"
#include "preload/real.h"

/* More than the library or malloc() maps at a time. */
#define SOME_ROOM (2 << 20)

/* A pipe with no reader raises SIGPIPE, a file at `ulimit -f` SIGXFSZ, and a terminal SIGTTOU. */
static void write_without_signals(int fd, const char *line, size_t len)
{
	sigset_t signals, mask, pending;
	int raised;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigaddset(&signals, SIGTTOU);
	if (pthread_sigmask(SIG_BLOCK, &signals, &mask))
		return;
	if (!sigpending(&pending) && TEMP_FAILURE_RETRY(REAL(write)(fd, line, len)) < 0) {
		raised = errno == EPIPE ? SIGPIPE : errno == EFBIG ? SIGXFSZ : 0;
		/* One that was pending already is the program's. */
		if (raised && !sigismember(&pending, raised)) {
			sigemptyset(&signals);
			sigaddset(&signals, raised);
			sigtimedwait(&signals, NULL, &(struct timespec){ 0 });
		}
	}
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void complain(const char *fmt, ...)
{
	char text[512], line[sizeof(text) + 80];
	va_list args;
	int len;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	len = snprintf(line, sizeof(line), "xroce: %.64s: %s\n", program_invocation_short_name,
		       text);
	/* A program that has closed standard error may have a device there. */
	if (len > 0 && !fd_file(STDERR_FILENO))
		write_without_signals(STDERR_FILENO, line, len);
}

void complain_if_no_room(size_t size)
{
	static bool complained;
	struct rlimit limit;
	void *room;

	if (complained || !size || getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return;
	room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (room != MAP_FAILED) {
		munmap(room, size);
		return;
	}
	complained = true;
	complain(
		"out of address space, which `ulimit -v` (RLIMIT_AS) holds to %llu KiB; raise that limit",
		(unsigned long long)limit.rlim_cur / 1024);
}

int complain_if_enomem(int result)
{
	if (result == -ENOMEM)
		complain_if_no_room(SOME_ROOM);
	return result;
}

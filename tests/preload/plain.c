// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Cases for a program that is not linked with libibverbs. */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <sys/time.h>

#include "case.h"

#define VERB(library, name) ((typeof(&(name)))dlvsym(library, #name, "IBVERBS_1.1"))

CASE(dlopen_finds_the_device)
{
	void *library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);
	struct ibv_context *context;
	struct ibv_device **devices;

	CHECK(library);
	devices = VERB(library, ibv_get_device_list)(NULL);
	CHECK(devices && devices[0]);
	CHECK(context = VERB(library, ibv_open_device)(devices[0]));
	CHECK(VERB(library, ibv_alloc_pd)(context));
}

CASE(unrelated_calls_leave_no_trace)
{
	int (*volatile unchecked_access)(const char *path, int mode) = access;
	int fd = open("/tmp", O_TMPFILE | O_WRONLY, 0400);
	struct stat st;

	CHECK(fd == 3 && !fstat(fd, &st) && st.st_mode == (S_IFREG | 0400));
	CHECK(!dlerror());
	errno = EDOM;
	CHECK(write(fd, "x", 1) == 1 && dup(fd) == 4 && !close(4) && !close(fd));
	CHECK(!setuid(getuid()) && errno == EDOM);
	FAILS(close(fd), EBADF);
	FAILS(write(-1, "x", 1), EBADF);
	FAILS(close_range(5, 4, 0), EINVAL);
	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker) */
	FAILS(unchecked_access(NULL, F_OK), EFAULT);
	CHECK(count_entries("/proc/self/fd") == 4 && count_entries("/proc/self/task") == 1);
}

static volatile sig_atomic_t handled;

static void use_descriptors(int signo)
{
	int saved = errno, fd = open("/dev/null", O_WRONLY);

	if (write(fd, "x", 1) != 1 || close(fd))
		_exit(EXIT_FAILURE);
	handled++;
	errno = saved;
}

/* Most of the signals arrive while the library holds its lock and waits for the daemon. */
CASE(signal_handlers_may_use_descriptors)
{
	struct itimerval often = { { 0, 500 }, { 0, 500 } };

	CHECK(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = use_descriptors }, NULL));
	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
	while (handled < 200)
		CHECK(!access("/dev/infiniband/uverbs0", W_OK));
}

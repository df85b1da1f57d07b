/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The libc functions behind the hooks. Calling one through REAL() bypasses its hook. */
#ifndef XROCE_PRELOAD_REAL_H
#define XROCE_PRELOAD_REAL_H

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/util.h"

/* clang-format off */
#define REAL_FUNCTIONS(X) \
	X(read) X(write) X(close) X(close_range) X(closefrom) X(dup) X(dup2) X(dup3) X(fcntl) \
	X(open) X(openat) X(fopen) X(opendir) X(scandir) X(chdir) \
	X(stat) X(lstat) X(fstat) X(fstatat) X(statx) X(access) X(eaccess) X(faccessat) \
	X(readlink) X(readlinkat) X(realpath) X(getxattr) X(lgetxattr) X(listxattr) X(llistxattr) \
	X(socket) X(send) X(sendto) X(sendmsg) X(recv) X(recvfrom) X(recvmsg) \
	X(setuid) X(seteuid) X(setreuid) X(setresuid) X(sched_yield)
/* clang-format on */

#define REAL_INDEX(name) REAL_##name,
enum real_function {
	REAL_FUNCTIONS(REAL_INDEX) REAL_COUNT
};

extern void *real_functions[REAL_COUNT] __attribute__((visibility("hidden")));

void *real_resolve(enum real_function which);

static inline void *real_function(enum real_function which)
{
	void *function = __atomic_load_n(&real_functions[which], __ATOMIC_RELAXED);

	return function ? function : real_resolve(which);
}

/* The function that a hook hides: libc's, or the next preloaded library's. */
#define REAL(name) ((typeof(&(name)))real_function(REAL_##name))

/* From a result or -errno to libc's convention. */
static inline ssize_t set_errno(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

static inline void *to_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

#endif

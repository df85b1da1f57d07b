/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * libxroce-preload.so plays the kernel to the stock libibverbs and librdmacm.
 *
 *   hook_*.c           the libc functions that it replaces
 *   path.c, netlink.c  discovery
 *   uverbs.c, ucma.c   commands, passed to the daemon over link.c
 *   inherit.c          commands on a context that came through a fork
 *   provider.c         wrappers around the rxe provider
 *   watcher.c, flush.c what happens when the daemon dies
 *
 * A hook first decides, with no lock and no system call, whether the call concerns RDMA at all.
 * The data path holds its file with hazard.h. Everything else happens under the lock in process.h.
 */
#ifndef XROCE_PRELOAD_REAL_H
#define XROCE_PRELOAD_REAL_H

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/util.h"

/* Export hook_NAME() as the given symbol. */
#define HOOK_ALIAS(symbol, name)                                    \
	extern typeof(hook_##name) export_##symbol __asm__(#symbol) \
		__attribute__((alias("hook_" #name), visibility("default")))

/*
 * Define a libc function under another C name. That avoids its fortified inline form, and its
 * prototype's promise that no pointer is NULL.
 */
#define HOOK(type, name, ...)                 \
	static type hook_##name(__VA_ARGS__); \
	HOOK_ALIAS(name, name);               \
	static type hook_##name(__VA_ARGS__)

_Static_assert(sizeof(long) == 8, "the large-file hooks are aliases, which takes a 64-bit ABI");

/* How a fortified function reports an overflow. */
_Noreturn void __chk_fail(void);

/* clang-format off */
#define REAL_FUNCTIONS(X) \
	X(read) X(write) X(close) X(close_range) X(closefrom) X(dup) X(dup2) X(dup3) X(fcntl) \
	X(open) X(openat) X(fopen) X(opendir) X(scandir) X(chdir) \
	X(stat) X(lstat) X(fstat) X(fstatat) X(statx) X(access) X(eaccess) X(faccessat) \
	X(readlink) X(readlinkat) X(realpath) X(getxattr) X(lgetxattr) X(listxattr) X(llistxattr) \
	X(socket) X(send) X(sendto) X(sendmsg) X(recv) X(recvfrom) X(recvmsg) \
	X(setuid) X(seteuid) X(setreuid) X(setresuid)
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

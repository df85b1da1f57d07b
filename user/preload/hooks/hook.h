/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * libxroce-preload.so takes the kernel's place for the stock libibverbs and librdmacm. Its entry
 * points are the functions, nearly all libc's, that this folder replaces. They call discovery/ for
 * paths and NETLINK_RDMA, and verbs/ for commands, which reach the daemon through connection.h.
 *
 * A hook first decides, with no lock and no system call, whether the call concerns RDMA at all.
 * The data path holds its file with hazard.h. Everything else happens under the lock in process.h.
 */
#ifndef XROCE_PRELOAD_HOOKS_HOOK_H
#define XROCE_PRELOAD_HOOKS_HOOK_H

#include "preload/real.h"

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

#endif

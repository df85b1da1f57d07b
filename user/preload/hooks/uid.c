// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A process that has changed its uid can no longer open its own memory, so do that just before. */
#include "preload/connection.h"
#include "preload/hooks/hook.h"
#include "preload/memory.h"
#include "preload/process.h"

/* Set if the program was linked with libibverbs. */
extern void libibverbs(void) __asm__("ibv_get_device_list")
	__attribute__((weak, visibility("default")));

static void before_uid_change(void)
{
	if ((!libibverbs && !connection_was_opened()) || !process_lock())
		return;
	memory_fd();
	process_unlock();
}

HOOK(int, setuid, uid_t uid)
{
	before_uid_change();
	return REAL(setuid)(uid);
}

HOOK(int, seteuid, uid_t effective)
{
	before_uid_change();
	return REAL(seteuid)(effective);
}

HOOK(int, setreuid, uid_t real, uid_t effective)
{
	before_uid_change();
	return REAL(setreuid)(real, effective);
}

HOOK(int, setresuid, uid_t real, uid_t effective, uid_t saved)
{
	before_uid_change();
	return REAL(setresuid)(real, effective, saved);
}

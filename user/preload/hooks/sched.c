// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* MPI libraries yield between polls when ranks share cores. The polls then need not. */
#include "preload/hooks/hook.h"
#include "preload/verbs/idle.h"

HOOK(int, sched_yield, void)
{
	idle_note_yield();
	return REAL(sched_yield)();
}

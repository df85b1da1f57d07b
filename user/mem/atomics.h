/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Atomics by read and write, kept apart across address spaces, since those can share pages. */
#ifndef XROCE_MEM_ATOMICS_H
#define XROCE_MEM_ATOMICS_H

#include <sys/types.h>

#include "mem/memory.h"

/* Indivisible among the atomics of all users. */
bool atomics_run(struct memory *mem, uid_t user, uint64_t addr, const struct atomic_op *op,
		 uint64_t *original);
/*
 * For a memory whose client can delay an access for ever. Only the atomics of the same user wait
 * for it, so it is indivisible only among those.
 */
bool atomics_run_within_user(struct memory *mem, uid_t user, uint64_t addr,
			     const struct atomic_op *op, uint64_t *original);

#endif

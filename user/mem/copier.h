/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A client's memory through a thread of its preload library, for which the kernel checks the pages'
 * protections. An access takes two wake-ups, and lasts for as long as the client is stopped.
 */
#ifndef XROCE_MEM_COPIER_H
#define XROCE_MEM_COPIER_H

#include <sys/types.h>
#include <xroce/verbs.h>

#include "mem/memory.h"

struct copier {
	struct memory memory;
	struct xroce_copier *shared; /* the client can write anything here */
	uint32_t requested;
	uid_t user;
	bool abandoned;
};

void copier_open(struct copier *copier, struct xroce_copier *shared, uid_t user);
/* From any thread: fail the access under way, and all later ones. */
void copier_abandon(struct copier *copier);

#endif

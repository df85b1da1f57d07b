/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A client's memory, through the /proc/self/mem descriptor that it opened and passed. That stays
 * bound to one address space, so neither a reused pid nor a setuid exec can redirect a write.
 * It writes to read-only private pages, and reads inaccessible ones.
 */
#ifndef XROCE_MEM_PROCMEM_H
#define XROCE_MEM_PROCMEM_H

#include <sys/types.h>

#include "mem/memory.h"

struct procmem {
	struct memory memory;
	int fd;
	uid_t user; /* for the caller to set */
};

/* Takes over fd and returns 0, or returns -EBADF if it is anything else. */
int procmem_open(struct procmem *mem, int fd);
void procmem_close(struct procmem *mem);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A client's memory through process_vm_readv() and process_vm_writev(), which copy once and take a
 * list of buffers. They need the daemon to be the client's own user.
 *
 * They name the client by its pid, which an exec or a new process could give to another address
 * space. But a call binds to one address space and stops at its first fault, so each begins with a
 * byte of the client's guard page. Whatever a call does not move is left to the fallback.
 */
#ifndef XROCE_MEM_PROCESS_VM_H
#define XROCE_MEM_PROCESS_VM_H

#include <sys/types.h>

#include "mem/procmem.h"

struct process_vm {
	struct memory memory; /* vectored until the guard is found to be out of reach */
	struct procmem *descriptor;
	struct memory *fallback; /* the descriptor at first; it also takes the atomics */
	pid_t pid;
	uint64_t guard;
	bool compared; /* with the descriptor, at the first access */
};

void process_vm_open(struct process_vm *mem, struct procmem *descriptor, pid_t pid, uint64_t guard);

#endif

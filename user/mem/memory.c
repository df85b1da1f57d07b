// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "mem/memory.h"

_Thread_local uint64_t memory_deadline = NEVER;

bool memory_read_modify_write(struct memory *mem, uint64_t addr, const struct atomic_op *op,
			      uint64_t *original)
{
	uint64_t value = op->operand;

	if (op->opcode != XROCE_ATOMIC_WRITE &&
	    !memory_read(mem, addr, original, sizeof(*original)))
		return false;
	if (op->opcode == XROCE_COMPARE_SWAP && *original != op->compare)
		return true;
	if (op->opcode == XROCE_FETCH_ADD)
		value += *original;
	return mem->write(mem, addr, &(struct iovec){ &value, sizeof(value) }, 1) == sizeof(value);
}

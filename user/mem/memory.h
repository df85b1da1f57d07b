/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A client's memory, whatever the way to reach it. Any of these calls can sleep. */
#ifndef XROCE_MEM_MEMORY_H
#define XROCE_MEM_MEMORY_H

#include <sys/uio.h>
#include <xroce/opcode.h>

#include "base/list.h"
#include "base/util.h"

#define MEMORY_PIECES_MAX 192
#define MEMORY_RANGES_MAX 64

struct memory_range {
	uint64_t addr;
	uint32_t len;
};

struct atomic_op {
	uint8_t opcode; /* XROCE_COMPARE_SWAP, XROCE_FETCH_ADD or XROCE_ATOMIC_WRITE */
	uint64_t compare, operand;
};

/* An address space. */
struct memory {
	/*
	 * The pieces are the daemon's buffers for bytes that lie end to end from addr. Both return
	 * the bytes moved, up to the first that cannot be reached. Each piece that is written
	 * becomes visible after the one before.
	 */
	size_t (*read)(struct memory *mem, uint64_t addr, const struct iovec *pieces, int count);
	size_t (*write)(struct memory *mem, uint64_t addr, const struct iovec *pieces, int count);
	/*
	 * Like read, for several ranges in order. It may stop short of what read could reach, and
	 * is NULL where it would cost as much as a read for each range.
	 */
	size_t (*read_ranges)(struct memory *mem, const struct memory_range *ranges,
			      int range_count, const struct iovec *pieces, int count);
	/* See atomics.h. */
	bool (*atomic)(struct memory *mem, uint64_t addr, const struct atomic_op *op,
		       uint64_t *original);

	bool vectored; /* many pieces cost no more than one */

	bool suspended;	    /* see engine_suspend() */
	struct list parked; /* QPs that have had something to do meanwhile */
};

/* When this thread must give up an access that waits for a client to run. */
extern _Thread_local uint64_t memory_deadline;

/* An atomic by read and write, for a caller that keeps other atomics out. */
bool memory_read_modify_write(struct memory *mem, uint64_t addr, const struct atomic_op *op,
			      uint64_t *original);

/* Add bytes to a list of pieces. They join the last one if they continue it. */
static inline void memory_add_piece(struct iovec *pieces, uint32_t *count, const uint8_t *data,
				    uint32_t len)
{
	struct iovec *next = pieces + *count;

	if (*count && (uint8_t *)next[-1].iov_base + next[-1].iov_len == data)
		next[-1].iov_len += len;
	else
		pieces[(*count)++] = (struct iovec){ (void *)data, len };
}

static inline bool memory_read(struct memory *mem, uint64_t addr, void *buf, size_t len)
{
	return mem->read(mem, addr, &(struct iovec){ buf, len }, 1) == len;
}

#endif

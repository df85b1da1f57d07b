/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Moving payload to and from a consumer's memory, in as few calls as the rules allow. */
#ifndef XROCE_TRANSPORT_DMA_H
#define XROCE_TRANSPORT_DMA_H

#include <xroce/wire.h>

#include "mem/memory.h"

#define DMA_BUFFER_SIZE 65536
#define DMA_MESSAGES	64

/* A sequence of deferred writes. failed is set by the flush in which one of them fails. */
struct dma_stream {
	struct memory *mem;
	bool failed;
	uint32_t psn;	     /* set by the owner: the packet being written */
	uint32_t merged_psn; /* the first packet that is not known to be written */
};

struct dma {
	/* Neighbouring writes of one stream, not yet made. */
	struct dma_stream *stream;
	uint64_t write_addr;
	uint32_t write_len;
	/* The messages that end in write_buf. */
	struct dma_end {
		uint32_t offset;
		uint32_t next_psn; /* of the bytes that follow; empty messages may lie between */
	} ends[DMA_MESSAGES];
	uint32_t end_count;

	/* Bytes read ahead during one QP's turn. */
	uint64_t read_addr;
	uint32_t read_offset, read_len;

	uint8_t write_buf[DMA_BUFFER_SIZE];
	uint8_t read_buf[DMA_BUFFER_SIZE];
	uint8_t gather_buf[XROCE_MAX_MTU]; /* for a packet that spans SGEs */
};

/* Nothing is certain to be written before dma_flush(). With last, these bytes end a message. */
void dma_write(struct dma *dma, struct dma_stream *stream, uint64_t addr, const uint8_t *data,
	       uint32_t len, bool last);
void dma_flush(struct dma *dma);

/* The address space that dma_flush() would write to, or NULL. */
static inline struct memory *dma_pending(const struct dma *dma)
{
	return dma->write_len ? dma->stream->mem : NULL;
}

/*
 * Read len bytes, and return them or NULL. ahead (at least len) is how many bytes from addr the
 * caller expects to ask for, in order, before dma_forget_read().
 */
const uint8_t *dma_read(struct dma *dma, struct memory *mem, uint64_t addr, uint32_t len,
			uint32_t ahead);

static inline bool dma_has_read(const struct dma *dma, uint64_t addr, uint32_t len)
{
	return addr == dma->read_addr && len <= dma->read_len;
}

static inline void dma_forget_read(struct dma *dma)
{
	dma->read_len = 0;
}

#endif

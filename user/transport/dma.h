/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Moving payload to and from a consumer's memory, in as few calls as the rules allow. */
#ifndef XROCE_TRANSPORT_DMA_H
#define XROCE_TRANSPORT_DMA_H

#include <xroce/wire.h>

#include "mem/memory.h"

/* The most bytes in one call to a memory. */
#define DMA_CALL_MAX   (256U << 10)
#define DMA_MERGE_SIZE (64U << 10)
#define DMA_MESSAGES   64
#define DMA_PIECES     (MEMORY_PIECES_MAX - DMA_MESSAGES)

/* A sequence of deferred writes. failed is set by the flush in which one of them fails. */
struct dma_stream {
	struct memory *mem;
	bool failed;
	uint32_t psn;	     /* set by the owner: the packet being written */
	uint32_t merged_psn; /* the first packet that is not known to be written */
};

struct dma_range {
	uint64_t addr;
	uint32_t len;
};

struct dma {
	/* Neighbouring writes of one stream, not yet made. */
	struct dma_stream *stream;
	uint64_t write_addr;
	uint32_t write_len;
	struct iovec pieces[DMA_PIECES];
	uint32_t piece_count;
	uint32_t merged; /* bytes of merge_buf */
	/* The messages that end among them. */
	struct dma_end {
		uint32_t offset;
		uint32_t next_psn; /* of the bytes that follow; empty messages may lie between */
		bool relaxed;
	} ends[DMA_MESSAGES];
	uint32_t end_count;

	/* Payload to send is added to send_buf, and stays there until dma_recycle(). */
	uint32_t send_len;
	/* Bytes of that which were read ahead during one QP's turn. */
	struct dma_range read;
	uint32_t read_offset;

	_Alignas(64) uint8_t merge_buf[DMA_MERGE_SIZE];
	uint8_t send_buf[2 * DMA_CALL_MAX];
};

enum dma_place {
	DMA_WITHIN, /* a message */
	DMA_END,    /* of one, whose last bytes must land after all before them */
	DMA_RELAXED_END,
};

/*
 * Nothing is certain to be written before dma_flush(). If the
 * memory is vectored, data must stay valid until then, unless it is shorter than DMA_IN_PLACE_MIN.
 */
#define DMA_IN_PLACE_MIN 512
void dma_write(struct dma *dma, struct dma_stream *stream, uint64_t addr, const uint8_t *data,
	       uint32_t len, enum dma_place place);
void dma_flush(struct dma *dma);

/* The address space that dma_flush() would write to, or NULL. */
static inline struct memory *dma_pending(const struct dma *dma)
{
	return dma->write_len ? dma->stream->mem : NULL;
}

static inline uint32_t dma_send_room(const struct dma *dma)
{
	return sizeof(dma->send_buf) - dma->send_len;
}

/* Take len bytes of send_buf, which must have room. */
static inline uint8_t *dma_reserve(struct dma *dma, uint32_t len)
{
	dma->send_len += len;
	return dma->send_buf + dma->send_len - len;
}

/*
 * Read len bytes into send_buf, which must have room, and return them or NULL. ahead includes them,
 * and whatever else the caller expects to ask for before dma_forget_read(). Pieces shorter than any
 * path MTU may come in any order, and again. A longer one uses up all that is before its end.
 */
const uint8_t *dma_read(struct dma *dma, struct memory *mem, uint64_t addr, uint32_t len,
			struct dma_range ahead);

static inline bool dma_has_read(const struct dma *dma, uint64_t addr, uint32_t len)
{
	return len <= dma->read.len && addr - dma->read.addr <= dma->read.len - len;
}

static inline void dma_forget_read(struct dma *dma)
{
	dma->read.len = 0;
}

/* Nothing refers to send_buf any more. */
static inline void dma_recycle(struct dma *dma)
{
	dma->send_len = dma->read.len = 0;
}

#endif

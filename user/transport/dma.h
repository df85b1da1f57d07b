/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Moving payload to and from a consumer's memory, in as few calls as the rules allow. */
#ifndef XROCE_TRANSPORT_DMA_H
#define XROCE_TRANSPORT_DMA_H

#include <xroce/wire.h>

#include "mem/memory.h"
#include "wire/packet.h"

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

/* What a QP expects to send in its turn, in order. */
struct dma_plan {
	uint32_t count;
	struct memory_range ranges[MEMORY_RANGES_MAX];
	uint16_t mtus[MEMORY_RANGES_MAX]; /* if not 0, that range is read as spaced packets */
};

/* Bytes in send_buf that were read ahead. */
struct dma_held {
	uint64_t addr;
	uint32_t len, mtu;
	uint8_t *data;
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
	/* From held_at on, what is left of the last read in this turn. Two empty ones end it. */
	struct dma_held held[MEMORY_RANGES_MAX + 2];
	uint32_t held_at;
	const uint8_t *spaced; /* the last spaced payload that was taken */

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

/* How many more of the whole, short message that the stream has just written need no flush. */
uint32_t dma_repeat_room(const struct dma *dma, const struct dma_stream *stream, uint32_t len);
/* Write count such messages after it, with the next PSNs, from every stride bytes of data. */
void dma_repeat(struct dma *dma, const uint8_t *data, uint32_t len, uint32_t stride,
		uint32_t count);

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

static inline bool dma_plan_is_full(const struct dma_plan *plan, const struct memory *mem)
{
	return plan->count == (mem->read_ranges ? MEMORY_RANGES_MAX : 1);
}

/* If the range is taken from its start in packets of one path MTU, give that; otherwise 0. */
static inline void dma_plan_add(struct dma_plan *plan, const struct memory *mem,
				struct memory_range range, uint32_t mtu)
{
	bool spaced = mem->read_ranges && mtu > PAYLOAD_COPY_MAX && range.len > mtu;

	plan->ranges[plan->count] = range;
	plan->mtus[plan->count++] = spaced ? mtu : 0;
}

/*
 * Read len bytes into send_buf, which must have room, and as much of the plan as one call can. The
 * plan's first range includes those bytes. Returns false if they cannot be read.
 */
bool dma_read(struct dma *dma, struct memory *mem, uint64_t addr, uint32_t len,
	      const struct dma_plan *plan);

/*
 * Bytes that have been read, or NULL. Within a range, pieces shorter than any path MTU may be taken
 * in any order, and again. A longer one uses up all that is before its end.
 */
const uint8_t *dma_take(struct dma *dma, uint64_t addr, uint32_t len);

/* What follows the last packet of a path MTU that was taken, or NULL. */
const uint8_t *dma_take_next(struct dma *dma, uint32_t mtu);

/* What is taken next was read later than all that has been taken. */
static inline void dma_end_range(struct dma *dma)
{
	dma->held[dma->held_at].len = 0;
}

static inline void dma_forget_read(struct dma *dma)
{
	dma->held_at = dma->held[0].len = dma->held[1].len = 0;
}

/* Nothing refers to send_buf any more. */
static inline void dma_recycle(struct dma *dma)
{
	dma->send_len = 0;
	dma->spaced = NULL;
	dma_forget_read(dma);
}

#endif

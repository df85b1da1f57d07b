// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/dma.h"

#include <string.h>

#include "transport/psn.h"

/* Programs poll the last word of a buffer to learn that a WRITE has arrived. */
#define MESSAGE_TAIL 8U

/* Takes the pending bytes in order, and cuts them into the pieces of one call. */
struct cutter {
	const struct iovec *from;
	size_t within; /* that piece */
	uint32_t offset;
	struct iovec *to;
};

static void cut_until(struct cutter *cutter, uint32_t end)
{
	while (cutter->offset < end) {
		size_t len = min(cutter->from->iov_len - cutter->within, end - cutter->offset);

		*cutter->to++ =
			(struct iovec){ (uint8_t *)cutter->from->iov_base + cutter->within, len };
		cutter->offset += len;
		cutter->within += len;
		if (cutter->within == cutter->from->iov_len) {
			cutter->from++;
			cutter->within = 0;
		}
	}
}

/* Each tail starts a piece, so it lands after everything before it, and the call is still one. */
static int cut_into_pieces(const struct dma *dma, struct iovec *pieces)
{
	struct cutter cutter = { .from = dma->pieces, .to = pieces };
	uint32_t message = 0;

	for (const struct dma_end *end = dma->ends; end < dma->ends + dma->end_count; end++) {
		if (!end->relaxed)
			cut_until(&cutter, end->offset - min(end->offset - message, MESSAGE_TAIL));
		message = end->offset;
	}
	cut_until(&cutter, dma->write_len);
	return cutter.to - pieces;
}

void dma_flush(struct dma *dma)
{
	struct iovec pieces[MEMORY_PIECES_MAX];
	struct dma_stream *stream = dma->stream;
	size_t written;

	if (!dma->write_len)
		return;
	written = stream->mem->write(stream->mem, dma->write_addr, pieces,
				     cut_into_pieces(dma, pieces));
	stream->failed = written != dma->write_len;
	for (uint32_t i = 0; stream->failed && i < dma->end_count && dma->ends[i].offset <= written;
	     i++)
		stream->merged_psn = dma->ends[i].next_psn;
	dma->write_len = dma->end_count = dma->piece_count = dma->merged = 0;
}

/* Payload from this host lies end to end in send_buf, so it needs no merging for any memory. */
static bool stays_in_place(const struct dma *dma, const struct memory *mem, const uint8_t *data,
			   uint32_t len)
{
	return len >= DMA_IN_PLACE_MIN &&
	       (mem->vectored ||
		(uintptr_t)data - (uintptr_t)dma->send_buf < sizeof(dma->send_buf));
}

void dma_write(struct dma *dma, struct dma_stream *stream, uint64_t addr, const uint8_t *data,
	       uint32_t len, enum dma_place place)
{
	bool in_place = stays_in_place(dma, stream->mem, data, len);

	if (dma->stream != stream || dma->write_addr + dma->write_len != addr ||
	    len > DMA_CALL_MAX - dma->write_len ||
	    (!in_place && len > DMA_MERGE_SIZE - dma->merged) || dma->end_count == DMA_MESSAGES ||
	    dma->piece_count == DMA_PIECES)
		dma_flush(dma);
	if (stream->failed)
		return;
	if (!dma->write_len) {
		dma->stream = stream;
		dma->write_addr = addr;
		stream->merged_psn = stream->psn;
	} else if (dma->end_count && dma->ends[dma->end_count - 1].offset == dma->write_len) {
		dma->ends[dma->end_count - 1].next_psn = stream->psn;
	}
	if (!in_place) {
		data = memcpy(dma->merge_buf + dma->merged, data, len);
		dma->merged += len;
	}
	memory_add_piece(dma->pieces, &dma->piece_count, data, len);
	dma->write_len += len;
	if (place != DMA_WITHIN)
		dma->ends[dma->end_count++] =
			(struct dma_end){ .offset = dma->write_len,
					  .relaxed = place == DMA_RELAXED_END };
}

uint32_t dma_repeat_room(const struct dma *dma, const struct dma_stream *stream, uint32_t len)
{
	if (!len || len >= DMA_IN_PLACE_MIN || !dma->write_len || dma->stream != stream)
		return 0;
	return min(DMA_MESSAGES - dma->end_count,
		   min(DMA_CALL_MAX - dma->write_len, DMA_MERGE_SIZE - dma->merged) / len);
}

/* The last message has been merged, so the last piece ends where these begin. */
void dma_repeat(struct dma *dma, const uint8_t *data, uint32_t len, uint32_t stride, uint32_t count)
{
	struct dma_end *end = &dma->ends[dma->end_count - 1];
	uint32_t psn = dma->stream->psn, bytes = count * len;
	uint8_t *to = dma->merge_buf + dma->merged;

	for (uint32_t i = 0; i < count; i++, end++, to += len, data += stride) {
		memcpy(to, data, len);
		psn = psn_add(psn, 1);
		end[0].next_psn = psn;
		end[1] = (struct dma_end){ .offset = end->offset + len, .relaxed = end->relaxed };
	}
	dma->stream->psn = psn;
	dma->pieces[dma->piece_count - 1].iov_len += bytes;
	dma->write_len += bytes;
	dma->merged += bytes;
	dma->end_count += count;
}

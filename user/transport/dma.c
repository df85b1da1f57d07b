// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/dma.h"

#include <string.h>

/* Programs poll the last word of a buffer to learn that a WRITE has arrived. */
#define MESSAGE_TAIL 8U

/* Each tail starts a piece, so it lands after everything before it, and the call is still one. */
static int cut_into_pieces(struct dma *dma, struct iovec *pieces)
{
	uint32_t start = 0, message = 0;
	int count = 0;

	for (const struct dma_end *end = dma->ends; end < dma->ends + dma->end_count; end++) {
		uint32_t tail = end->offset - min(end->offset - message, MESSAGE_TAIL);

		if (tail > start)
			pieces[count++] = (struct iovec){ dma->write_buf + start, tail - start };
		start = tail;
		message = end->offset;
	}
	pieces[count++] = (struct iovec){ dma->write_buf + start, dma->write_len - start };
	return count;
}

void dma_flush(struct dma *dma)
{
	struct iovec pieces[DMA_MESSAGES + 1];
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
	dma->write_len = dma->end_count = 0;
}

void dma_write(struct dma *dma, struct dma_stream *stream, uint64_t addr, const uint8_t *data,
	       uint32_t len, bool last)
{
	if (dma->stream != stream || dma->write_addr + dma->write_len != addr ||
	    len > DMA_BUFFER_SIZE - dma->write_len || dma->end_count == DMA_MESSAGES)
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
	memcpy(dma->write_buf + dma->write_len, data, len);
	dma->write_len += len;
	if (last)
		dma->ends[dma->end_count++] = (struct dma_end){ .offset = dma->write_len };
}

const uint8_t *dma_read(struct dma *dma, struct memory *mem, uint64_t addr, uint32_t len,
			uint32_t ahead)
{
	if (!dma_has_read(dma, addr, len)) {
		dma_forget_read(dma);
		ahead = min(ahead, (uint32_t)DMA_BUFFER_SIZE);
		/* If only the read-ahead is unmapped, this packet must still succeed. */
		if (!memory_read(mem, addr, dma->read_buf, ahead)) {
			if (ahead == len || !memory_read(mem, addr, dma->read_buf, len))
				return NULL;
			ahead = len;
		}
		dma->read_offset = 0;
		dma->read_len = ahead;
	}
	dma->read_addr = addr + len;
	dma->read_offset += len;
	dma->read_len -= len;
	return dma->read_buf + dma->read_offset - len;
}

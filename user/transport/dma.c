// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/dma.h"

#include <string.h>

/* Programs poll the last word of a buffer to learn that a WRITE has arrived. */
#define MESSAGE_TAIL 8U

static void write_now(struct dma_stream *stream, uint64_t addr, const uint8_t *data, uint32_t len,
		      bool last)
{
	if (!stream->failed)
		stream->failed = !stream->mem->write(stream->mem, addr, data, len,
						     last && len > MESSAGE_TAIL ? MESSAGE_TAIL : 0);
}

static void flush(struct dma *dma, bool last)
{
	if (dma->write_len)
		write_now(dma->stream, dma->write_addr, dma->write_buf, dma->write_len, last);
	dma->write_len = 0;
}

void dma_flush(struct dma *dma)
{
	flush(dma, false);
}

void dma_write(struct dma *dma, struct dma_stream *stream, uint64_t addr, const uint8_t *data,
	       uint32_t len, bool last)
{
	if (dma->stream != stream || dma->write_addr + dma->write_len != addr ||
	    len > DMA_BUFFER_SIZE - dma->write_len)
		dma_flush(dma);
	if (!dma->write_len) {
		if (last) {
			write_now(stream, addr, data, len, true);
			return;
		}
		dma->stream = stream;
		dma->write_addr = addr;
	}
	memcpy(dma->write_buf + dma->write_len, data, len);
	dma->write_len += len;
	if (last)
		flush(dma, true);
}

const uint8_t *dma_read(struct dma *dma, struct memory *mem, uint64_t addr, uint32_t len,
			uint32_t ahead)
{
	if (!dma_has_read(dma, addr, len)) {
		dma_forget_read(dma);
		ahead = min(ahead, (uint32_t)DMA_BUFFER_SIZE);
		/* A hole further on is a later packet's problem. */
		if (!mem->read(mem, addr, dma->read_buf, ahead)) {
			if (ahead == len || !mem->read(mem, addr, dma->read_buf, len))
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

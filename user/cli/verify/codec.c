// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/verify/codec.h"

#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

static void *gzip_start(void)
{
	z_stream *z = calloc(1, sizeof(*z));

	if (z && inflateInit2(z, GZIP_WINDOW_BITS) == Z_OK)
		return z;
	free(z);
	return NULL;
}

static const char *gzip_decode(struct codec_stream *stream)
{
	z_stream *z = stream->state;
	int ret;

	z->next_in = stream->in;
	z->avail_in = stream->in_len;
	z->next_out = stream->out;
	z->avail_out = stream->out_len;
	ret = inflate(z, Z_NO_FLUSH);
	codec_advance(stream, z->next_in - stream->in, z->next_out - stream->out);
	stream->member_ended = ret == Z_STREAM_END;
	if (ret == Z_OK || ret == Z_STREAM_END || ret == Z_BUF_ERROR)
		return NULL;
	return z->msg ?: zError(ret);
}

static void gzip_end(void *state)
{
	inflateEnd(state);
	free(state);
}

static void *xz_start(void)
{
	lzma_stream *xz = calloc(1, sizeof(*xz));

	if (xz && lzma_stream_decoder(xz, UINT64_MAX, 0) == LZMA_OK)
		return xz;
	free(xz);
	return NULL;
}

static const char *xz_decode(struct codec_stream *stream)
{
	lzma_stream *xz = stream->state;
	lzma_ret ret;

	xz->next_in = stream->in;
	xz->avail_in = stream->in_len;
	xz->next_out = stream->out;
	xz->avail_out = stream->out_len;
	ret = lzma_code(xz, LZMA_RUN);
	codec_advance(stream, xz->next_in - stream->in, xz->next_out - stream->out);
	stream->member_ended = ret == LZMA_STREAM_END;
	if (ret == LZMA_OK || ret == LZMA_STREAM_END || ret == LZMA_BUF_ERROR)
		return NULL;
	return ret == LZMA_MEM_ERROR ? "out of memory" : "the data is corrupt";
}

static void xz_end(void *state)
{
	lzma_end(state);
	free(state);
}

static void *zstd_start(void)
{
	return ZSTD_createDStream();
}

static const char *zstd_decode(struct codec_stream *stream)
{
	ZSTD_inBuffer in = { .src = stream->in, .size = stream->in_len };
	ZSTD_outBuffer out = { .dst = stream->out, .size = stream->out_len };
	size_t ret = ZSTD_decompressStream(stream->state, &out, &in);

	codec_advance(stream, in.pos, out.pos);
	stream->member_ended = !ret;
	return ZSTD_isError(ret) ? ZSTD_getErrorName(ret) : NULL;
}

static void zstd_end(void *state)
{
	ZSTD_freeDStream(state);
}

static void *lz4_start(void)
{
	LZ4F_dctx *context;

	return LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) ? NULL
										     : context;
}

static const char *lz4_decode(struct codec_stream *stream)
{
	size_t consumed = stream->in_len, produced = stream->out_len;
	size_t ret =
		LZ4F_decompress(stream->state, stream->out, &produced, stream->in, &consumed, NULL);

	codec_advance(stream, consumed, produced);
	stream->member_ended = !ret;
	return LZ4F_isError(ret) ? LZ4F_getErrorName(ret) : NULL;
}

static void lz4_end(void *state)
{
	LZ4F_freeDecompressionContext(state);
}

const struct codec *codec_find(const uint8_t *head, size_t len)
{
	static const struct {
		char magic[CODEC_MAGIC_MAX + 1];
		struct codec codec;
	} formats[] = {
		{ "\x1f\x8b", { "gzip", gzip_start, gzip_decode, gzip_end } },
		{ "\xfd\x37zXZ", { "xz", xz_start, xz_decode, xz_end } },
		{ "\x28\xb5\x2f\xfd", { "zstd", zstd_start, zstd_decode, zstd_end } },
		/* pzstd begins with a skippable frame. */
		{ "\x50\x2a\x4d\x18", { "zstd", zstd_start, zstd_decode, zstd_end } },
		{ "\x04\x22\x4d\x18", { "lz4", lz4_start, lz4_decode, lz4_end } },
		{ "BZh", { .name = "bzip2" } },
		{ "PK\x03\x04", { .name = "zip" } },
		{ "7z\xbc\xaf\x27\x1c", { .name = "7-Zip" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t magic_len = strlen(formats[i].magic);

		if (len >= magic_len && !memcmp(head, formats[i].magic, magic_len))
			return &formats[i].codec;
	}
	return NULL;
}

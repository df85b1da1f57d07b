/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Compressed formats, each through its own library. libarchive has them all, but would bring an XML
 * parser and ICU into every xroce command.
 */
#ifndef XROCE_CLI_VERIFY_CODEC_H
#define XROCE_CLI_VERIFY_CODEC_H

#include "base/util.h"

#define CODEC_MAGIC_MAX 6

struct codec_stream {
	void *state; /* of the current member; a file may have several in a row */
	uint8_t *in, *out;
	size_t in_len, out_len;
	bool member_ended;
};

static inline void codec_advance(struct codec_stream *stream, size_t consumed, size_t produced)
{
	stream->in += consumed;
	stream->in_len -= consumed;
	stream->out += produced;
	stream->out_len -= produced;
}

struct codec {
	const char *name;
	/* The state for a new member, or NULL for lack of memory. */
	void *(*start)(void);
	/* Advance in and out as far as they allow. Returns NULL, or what is wrong. */
	const char *(*decode)(struct codec_stream *stream);
	void (*end)(void *state);
};

/* By a file's first bytes; NULL if it is not compressed. A codec may have a name and no more. */
const struct codec *codec_find(const uint8_t *head, size_t len);

#endif

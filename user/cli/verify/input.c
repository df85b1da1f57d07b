// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/verify/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Add to the buffer. Returns false at the end of the file, or on an error. */
static bool fill(struct input *input)
{
	struct codec_stream *stream = &input->stream;
	ssize_t len = TEMP_FAILURE_RETRY(read(input->fd, input->buffer + stream->in_len,
					      sizeof(input->buffer) - stream->in_len));

	if (len < 0)
		snprintf(input->error, sizeof(input->error), "%m");
	stream->in = input->buffer;
	stream->in_len += max(len, 0);
	return len > 0;
}

static void end_member(struct input *input)
{
	if (input->stream.state)
		input->codec->end(input->stream.state);
	input->stream.state = NULL;
}

static void decompress(struct input *input)
{
	struct codec_stream *stream = &input->stream;
	const char *error;

	if (!stream->state && !stream->in_len)
		return;
	if (!stream->state)
		stream->state = input->codec->start();
	error = stream->state ? input->codec->decode(stream) : strerror(ENOMEM);
	if (error)
		snprintf(input->error, sizeof(input->error), "%s: %s", input->codec->name, error);
	else if (stream->member_ended)
		end_member(input);
}

static void copy(struct codec_stream *stream)
{
	size_t len = min(stream->in_len, stream->out_len);

	memcpy(stream->out, stream->in, len);
	codec_advance(stream, len, len);
}

/* This returns what there is without waiting for more, so that a live capture can be followed. */
static ssize_t input_read(void *cookie, char *out, size_t size)
{
	struct input *input = cookie;
	struct codec_stream *stream = &input->stream;

	stream->out = (uint8_t *)out;
	stream->out_len = size;
	while (!input->error[0]) {
		if (input->codec)
			decompress(input);
		else
			copy(stream);
		if (stream->out_len < size)
			return size - stream->out_len;
		if (!stream->in_len && !fill(input))
			break;
	}
	input->cut_off = stream->state;
	errno = EIO;
	return input->error[0] ? -1 : 0;
}

static int input_close(void *cookie)
{
	struct input *input = cookie;

	end_member(input);
	return close(input->fd);
}

static bool find_codec(struct input *input)
{
	while (input->stream.in_len < CODEC_MAGIC_MAX && fill(input))
		;
	input->codec = codec_find(input->buffer, input->stream.in_len);
	if (input->codec && !input->codec->decode)
		snprintf(input->error, sizeof(input->error),
			 "it is packed with %s; unpack it first, or use gzip, xz, zstd or lz4",
			 input->codec->name);
	return !input->error[0];
}

FILE *input_open(struct input *input, const char *path)
{
	static const cookie_io_functions_t functions = { .read = input_read, .close = input_close };
	FILE *file;

	*input = (struct input){ .fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
							 : dup(STDIN_FILENO) };
	file = input->fd >= 0 && find_codec(input) ? fopencookie(input, "r", functions) : NULL;
	if (!file && !input->error[0])
		snprintf(input->error, sizeof(input->error), "%m");
	if (!file && input->fd >= 0)
		close(input->fd);
	return file;
}

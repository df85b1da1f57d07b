/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A file or a pipe as a stream of its bytes, decompressed if need be. */
#ifndef XROCE_CLI_VERIFY_INPUT_H
#define XROCE_CLI_VERIFY_INPUT_H

#include <stdio.h>

#include "cli/verify/codec.h"

struct input {
	int fd;
	const struct codec *codec; /* NULL if it is not compressed */
	struct codec_stream stream;
	bool cut_off;	 /* it ended inside compressed data */
	char error[128]; /* why opening or reading failed */
	uint8_t buffer[1 << 16];
};

/* - is standard input. Returns NULL on failure. input must outlast the stream. */
FILE *input_open(struct input *input, const char *path);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The fuzzer's bytes, read as a program of small steps. Past their end, everything is zero. */
#ifndef XROCE_TESTS_FUZZ_INPUT_H
#define XROCE_TESTS_FUZZ_INPUT_H

#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"

#define require(condition)                                                              \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                        \
		}                                                                       \
	} while (0)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void input_start(const uint8_t *data, size_t size);
bool input_left(void);
uint8_t next_byte(void);
/* Mostly small, or next to a power of two; but any value can be had. */
uint64_t next_number(void);
/* Overwrite a few of len bytes: 4 at a multiple of 4, or a single one. */
void damage(void *bytes, size_t len, unsigned int edits);

#endif

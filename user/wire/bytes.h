/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Big-endian fields at any alignment. The caller has checked the bounds. */
#ifndef XROCE_WIRE_BYTES_H
#define XROCE_WIRE_BYTES_H

#include "base/util.h"

static inline uint64_t load_be(const uint8_t *at, unsigned int size)
{
	uint64_t value = 0;

#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++)
		value = value << 8 | at[i];
	return value;
}

static inline void store_be(uint8_t *at, unsigned int size, uint64_t value)
{
#pragma GCC unroll 8
	for (unsigned int i = 0; i < size; i++)
		at[i] = value >> 8 * (size - 1 - i);
}

static inline uint64_t pull_be(const uint8_t **cursor, unsigned int size)
{
	*cursor += size;
	return load_be(*cursor - size, size);
}

static inline void push_be(uint8_t **cursor, unsigned int size, uint64_t value)
{
	store_be(*cursor, size, value);
	*cursor += size;
}

#endif

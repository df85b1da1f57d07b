/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stands in for libdeflate, which Debian does not have for its cross compilers. */
#ifndef XROCE_TESTS_CROSS_LIBDEFLATE_H
#define XROCE_TESTS_CROSS_LIBDEFLATE_H

#include <stddef.h>
#include <stdint.h>

static inline uint32_t libdeflate_crc32(uint32_t crc, const void *buffer, size_t len)
{
	static uint32_t table[256];

	for (uint32_t byte = 0; byte < 256 && !table[255]; byte++) {
		uint32_t value = byte;

		for (int bit = 0; bit < 8; bit++)
			value = value >> 1 ^ (value & 1 ? 0xedb88320 : 0);
		table[byte] = value;
	}
	crc = ~crc;
	for (const uint8_t *at = buffer; len--; at++)
		crc = crc >> 8 ^ table[(crc ^ *at) & 0xff];
	return ~crc;
}

#endif

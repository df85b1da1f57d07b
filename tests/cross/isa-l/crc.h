/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stands in for ISA-L, which Debian does not have for its cross compilers. */
#ifndef XROCE_TESTS_CROSS_ISA_L_CRC_H
#define XROCE_TESTS_CROSS_ISA_L_CRC_H

#include <stdint.h>

static inline uint32_t crc32_gzip_refl(uint32_t crc, const uint8_t *buffer, uint64_t len)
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

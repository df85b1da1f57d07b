// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "wire/icrc.h"

#include <endian.h>
#include <libdeflate.h>
#include <string.h>
#include <xroce/wire.h>

#define LRH_LEN	 8 /* InfiniBand's link header, which RoCE replaces with ones */
#define UDP_LEN	 8
#define HEAD_LEN 256 /* holds any headers, and lets a short packet go through in one piece */

uint32_t icrc_compute(const uint8_t *ip, size_t len)
{
	size_t head_len = min(len, (size_t)HEAD_LEN - LRH_LEN);
	uint8_t head[HEAD_LEN];
	uint8_t *masked = head + LRH_LEN, *udp;
	uint32_t crc;

	memset(head, 0xff, LRH_LEN);
	memcpy(masked, ip, head_len);
	if (ip[0] >> 4 == 4) {
		masked[1] = masked[8] = 0xff;	/* TOS, TTL */
		masked[10] = masked[11] = 0xff; /* checksum */
		udp = masked + (ip[0] & 0xf) * 4;
	} else {
		masked[0] |= 0x0f; /* traffic class and flow label */
		masked[1] = masked[2] = masked[3] = 0xff;
		masked[7] = 0xff; /* hop limit */
		udp = masked + 40;
	}
	udp[6] = udp[7] = 0xff;	 /* checksum */
	udp[UDP_LEN + 4] = 0xff; /* the BTH's FECN, BECN and reserved bits */

	crc = libdeflate_crc32(0, head, LRH_LEN + head_len);
	return len > head_len ? libdeflate_crc32(crc, ip + head_len, len - head_len) : crc;
}

bool icrc_valid(const uint8_t *ip, size_t len)
{
	__le32 stored;

	len -= XROCE_ICRC_LEN;
	memcpy(&stored, ip + len, sizeof(stored));
	return le32toh(stored) == icrc_compute(ip, len);
}

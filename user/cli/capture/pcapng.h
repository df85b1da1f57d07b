/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writing pcapng, which libpcap only reads. Errors are left for ferror(). */
#ifndef XROCE_CLI_CAPTURE_PCAPNG_H
#define XROCE_CLI_CAPTURE_PCAPNG_H

#include <stdio.h>

#include "base/util.h"

#define PCAPNG_BYTE_ORDER_MAGIC 0x1a2b3c4d

enum pcapng_block_type {
	PCAPNG_BLOCK_INTERFACE = 1,
	PCAPNG_BLOCK_OBSOLETE_PACKET = 2,
	PCAPNG_BLOCK_SIMPLE_PACKET = 3,
	PCAPNG_BLOCK_PACKET = 6,
	PCAPNG_BLOCK_SECTION = 0x0a0d0d0a,
};

enum pcapng_direction {
	PCAPNG_UNKNOWN,
	PCAPNG_INBOUND,
	PCAPNG_OUTBOUND,
};

struct pcapng_packet {
	uint32_t interface; /* in the order they were written, from 0 */
	uint64_t time;	    /* nanoseconds since 1970 */
	const void *data;
	uint32_t len, wire_len;
	enum pcapng_direction direction;
	const char *comment; /* may be empty */
};

void pcapng_write_header(FILE *file);
void pcapng_write_interface(FILE *file, const char *name);
void pcapng_write_packet(FILE *file, const struct pcapng_packet *packet);

#endif

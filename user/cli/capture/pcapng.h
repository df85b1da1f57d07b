/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writing pcapng, which libpcap only reads. Errors are left for ferror(). */
#ifndef XROCE_CLI_CAPTURE_PCAPNG_H
#define XROCE_CLI_CAPTURE_PCAPNG_H

#include <stdio.h>

#include "base/util.h"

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

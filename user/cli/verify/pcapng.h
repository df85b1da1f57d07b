/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reading pcapng. libpcap refuses a file whose interfaces differ in link type or snap length, or
 * whose sections differ in byte order, and mergecap and dumpcap write such files.
 */
#ifndef XROCE_CLI_VERIFY_PCAPNG_H
#define XROCE_CLI_VERIFY_PCAPNG_H

#include <stdio.h>

#include "cli/verify/record.h"

/* No pcap file begins with it. */
#define PCAPNG_FIRST_BYTE 0x0a

struct pcapng_reader {
	FILE *file;
	const char *error;

	/* The current section. */
	bool big_endian;
	struct pcapng_interface *interfaces;
	size_t interface_count;

	/* The current block. */
	uint32_t type, body_len;
	uint8_t *body;
};

/* Read the first section's header. Call pcapng_close() even if this fails. */
bool pcapng_open(struct pcapng_reader *reader, FILE *file);
/* False at the end of the file, or with the error set. */
bool pcapng_next(struct pcapng_reader *reader, struct record *record);
void pcapng_close(struct pcapng_reader *reader);

#endif

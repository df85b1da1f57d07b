/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The records of a capture file, whatever its format. */
#ifndef XROCE_CLI_VERIFY_READER_H
#define XROCE_CLI_VERIFY_READER_H

#include <pcap/pcap.h>

#include "cli/verify/input.h"
#include "cli/verify/pcapng.h"

struct reader {
	struct input input;
	FILE *file;
	pcap_t *pcap; /* NULL for pcapng */
	struct pcapng_reader pcapng;
	char pcap_error[PCAP_ERRBUF_SIZE];

	/* After a call has returned false. */
	const char *error; /* NULL at the file's end */
	bool cut_off;	   /* that end came too soon */
};

/* Call reader_close() even if this fails. */
bool reader_open(struct reader *reader, const char *path);
bool reader_next(struct reader *reader, struct record *record);
void reader_close(struct reader *reader);

#endif

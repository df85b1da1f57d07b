// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce verify: check the RoCEv2 frames in a capture. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xroce/wire.h>

#include "cli/cli.h"
#include "cli/verify/check.h"
#include "cli/verify/reader.h"

#define EXIT_BAD_FRAMES 1
#define EXIT_UNCHECKED	2

static void print_count(unsigned long count, const char *text)
{
	if (count)
		printf("%lu %s\n", count, text);
}

static void print_cut(const struct cut_frames *cut, const char *cause, const char *remedy)
{
	if (!cut->count)
		return;
	printf("%lu not checked: %s ", cut->count, cause);
	if (cut->shortest < cut->longest)
		printf("%u to ", cut->shortest);
	printf("%u bytes. %s\n", cut->longest, remedy);
}

static void print_unchecked(const struct totals *totals)
{
	const unsigned long *contents = totals->contents;

	print_cut(&totals->snapped, "the snap length was", "Capture with `tcpdump -s 0`.");
	print_cut(&totals->mirrored, "they were cut to",
		  "That happened before the capture, as on a mirror port that truncates.");
	print_count(
		totals->fragmented,
		"not checked: they or their tunnel's packets are IP fragments. Raise the MTU of that path.");
	print_count(
		totals->foreign,
		"not checked: they have IPv6 extension headers or IPv4-mapped addresses, which xroce does not accept.");
	print_count(
		contents[CONTENT_ROCE_V1],
		"skipped: they are RoCEv1 (EtherType 0x8915), which xroce does not speak. Have the sender use a RoCEv2 GID.");
	print_count(contents[CONTENT_TRUNCATED],
		    "skipped: they end within their headers, so they may or may not be RoCE.");
	print_count(contents[CONTENT_UNKNOWN_TUNNEL],
		    "skipped: their tunnel carries neither Ethernet nor IP in a known form.");
	if (contents[CONTENT_UNKNOWN_LINK])
		printf("%lu skipped: only Ethernet, Linux cooked, loopback and raw IP captures can be checked, not link type %s.\n",
		       contents[CONTENT_UNKNOWN_LINK],
		       pcap_datalink_val_to_description_or_dlt(totals->unknown_link_type));
}

static int summarise(const struct totals *totals)
{
	unsigned long bad = totals->bad_icrc + totals->malformed, checked = totals->good + bad;
	unsigned long unchecked = totals->snapped.count + totals->mirrored.count +
				  totals->fragmented + totals->foreign;

	printf("%lu frames, %lu of them RoCEv2: %lu good, %lu with a bad ICRC, %lu malformed, %lu not checked\n",
	       totals->frames - totals->batches + totals->batched, checked + unchecked,
	       totals->good, totals->bad_icrc, totals->malformed, unchecked);
	if (totals->batches)
		printf("%lu of the frames were captured before segmentation, in %lu batches.\n",
		       totals->batched, totals->batches);
	print_count(totals->tunnelled, "of the RoCEv2 frames were inside a tunnel.");
	if (totals->unsupported)
		printf("xroce would drop %lu of the good frames, for an opcode or a P_Key that it lacks.\n",
		       totals->unsupported);
	print_unchecked(totals);
	return bad ? EXIT_BAD_FRAMES : checked ? EXIT_SUCCESS : EXIT_UNCHECKED;
}

static int check_capture(const char *name, struct reader *reader)
{
	struct totals totals = {};
	struct record record;
	int status;

	while (reader_next(reader, &record))
		check_record(&totals, &record);
	status = summarise(&totals);
	if (reader->error) {
		fflush(stdout);
		log_line("%s: cannot read past frame %lu: %s", name, totals.frames, reader->error);
		return status ?: EXIT_UNCHECKED;
	}
	/* That is how a capture ends when its writer is killed, and what came before is sound. */
	if (reader->cut_off)
		printf("The file is cut off after frame %lu.\n", totals.frames);
	else if (totals.contents[CONTENT_OTHER] == totals.frames)
		printf("No frame was seen to go to UDP port %d. tcpdump misses what an RDMA NIC or xroce handles on the same interface.\n",
		       XROCE_UDP_PORT);
	return status;
}

static int verify_main(int argc, char **argv)
{
	int status = EXIT_UNCHECKED;
	struct reader reader;
	const char *name;

	if (argc != 2)
		return usage_error("name one capture file");
	name = strcmp(argv[1], "-") ? argv[1] : "standard input";
	if (reader_open(&reader, argv[1]))
		status = check_capture(name, &reader);
	else
		log_line("cannot read %s as pcap or pcapng: %s", name, reader.error);
	reader_close(&reader);
	return status;
}

const struct subcommand verify_command = {
	.name = "verify",
	.arguments = "FILE",
	.summary = "Check the RoCEv2 frames in a capture, and explain bad ICRCs",
	.help = "FILE is pcap or pcapng, from an Ethernet interface or `tcpdump -i any`; - is standard input.\n"
		"It may be compressed with gzip, xz, zstd or lz4. Frames in tunnels are checked too.\n"
		"The exit status is 1 if a frame is bad, and 2 if the file is unreadable or none could be checked.\n",
	.main = verify_main,
};

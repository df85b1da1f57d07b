// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce verify: check the RoCEv2 frames in a capture. */
#include <linux/if_ether.h>
#include <netinet/udp.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "wire/batch.h"
#include "wire/bytes.h"
#include "wire/icrc.h"
#include "wire/icrc_cause.h"

#define EXIT_BAD_FRAMES 1
#define EXIT_UNCHECKED	2
#define NO_TYPE		(-1) /* the IP version stands in for an EtherType */

static const struct link_type {
	int dlt;
	int type_offset;
	size_t header_len;
} link_types[] = {
	{ DLT_EN10MB, 2 * ETH_ALEN, ETH_HLEN },
	{ DLT_LINUX_SLL, offsetof(struct sll_header, sll_protocol), SLL_HDR_LEN },
	{ DLT_LINUX_SLL2, offsetof(struct sll2_header, sll2_protocol), SLL2_HDR_LEN },
	{ DLT_RAW, NO_TYPE, 0 },
	{ DLT_IPV4, NO_TYPE, 0 },
	{ DLT_IPV6, NO_TYPE, 0 },
};

struct totals {
	unsigned long frames, good, bad_icrc, malformed;
	unsigned long cut;	   /* RoCEv2, but the snap length lost the ICRC */
	unsigned long unsupported; /* good, but not for xroce */
	unsigned long batches, batched;
};

/* A record as an Ethernet frame, with zeros for what was not captured. */
struct record {
	size_t len, captured;
	uint8_t bytes[XROCE_MAX_FRAME + UINT16_MAX]; /* headers, and the longest batch */
};

static void to_ethernet(struct record *out, const struct link_type *link,
			const struct pcap_pkthdr *header, const uint8_t *data)
{
	out->len = out->captured = 0;
	if (header->caplen <= link->header_len)
		return;
	out->len = min(ETH_HLEN + max(header->len, header->caplen) - link->header_len,
		       sizeof(out->bytes));
	out->captured = min(ETH_HLEN + header->caplen - link->header_len, out->len);
	memset(out->bytes, 0, out->len);
	store_be(out->bytes + 2 * ETH_ALEN, 2,
		 link->type_offset != NO_TYPE ? load_be(data + link->type_offset, 2)
		 : data[0] >> 4 == 6	      ? ETH_P_IPV6
					      : ETH_P_IP);
	memcpy(out->bytes + ETH_HLEN, data + link->header_len, out->captured - ETH_HLEN);
}

static void print_frame(unsigned long number, const struct frame *frame, bool has_bth)
{
	const struct packet *pkt = &frame->packet;

	printf("frame %lu: %s > %s", number, gid_format(&frame->flow.sgid).text,
	       gid_format(&frame->flow.dgid).text);
	if (has_bth)
		printf(", %s, QP %u, PSN %u", opcode_format(pkt->opcode).text, pkt->dest_qpn,
		       pkt->psn);
	fputs(": ", stdout);
}

static void check_packet(struct totals *totals, struct frame *frame)
{
	const char *cause;
	int verdict;

	if (!icrc_valid(frame->ip, frame->ip_len)) {
		cause = icrc_likely_cause(frame);
		print_frame(totals->frames, frame, true);
		printf("bad ICRC: %s\n",
		       cause ?: "no known mistake fits; the frame may have been damaged on its way");
		totals->bad_icrc++;
		return;
	}
	verdict = frame_decode(frame);
	if (verdict == FRAME_OK || verdict == XROCE_DROP_OPCODE || verdict == XROCE_DROP_PKEY) {
		totals->good++;
		totals->unsupported += verdict != FRAME_OK;
		return;
	}
	print_frame(totals->frames, frame, true);
	printf("malformed: %s\n", verdict == XROCE_DROP_VERSION ? "the BTH version is not 0"
				  : verdict == XROCE_DROP_PAD
					  ? "the pad count does not fit the payload"
					  : "the length does not fit the opcode");
	totals->malformed++;
}

static void print_bad_length(struct totals *totals, const struct frame *frame)
{
	print_frame(totals->frames, frame, false);
	puts("malformed: the IP and UDP lengths do not fit the frame, each other or RoCE's limits");
	totals->malformed++;
}

/* A capture on the sender, or on a virtual link, is taken before segmentation. */
static bool check_batch(struct totals *totals, struct record *record)
{
	uint32_t gso_size = batch_find_gso_size(record->bytes, record->captured);
	uint8_t segment[XROCE_MAX_FRAME];
	struct batch batch;
	struct frame frame;

	if (!gso_size || datagram_locate(&batch, record->bytes, record->captured) != FRAME_OK)
		return false;
	batch_mark(record->bytes + batch.header_len - sizeof(struct udphdr), gso_size);
	if (batch_locate(&batch, record->bytes, record->captured) != FRAME_OK)
		return false;
	totals->batches++;
	do {
		totals->batched++;
		if (frame_locate(&frame, segment, batch_segment(&batch, segment)) == FRAME_OK)
			check_packet(totals, &frame);
		else
			print_bad_length(totals, &frame);
	} while (batch_next(&batch));
	return true;
}

static void check_record(struct totals *totals, struct record *record)
{
	struct frame frame;
	int verdict = frame_locate(&frame, record->bytes, record->len);
	size_t needed;

	totals->frames++;
	if (verdict == FRAME_NOT_ROCE || check_batch(totals, record))
		return;
	/* Ethernet's padding and FCS may be missing. After a length error, nothing may. */
	needed = verdict == FRAME_OK ? frame.ip + frame.ip_len - record->bytes
				     : (ptrdiff_t)record->len;
	if (record->captured < needed)
		totals->cut++;
	else if (verdict == FRAME_OK)
		check_packet(totals, &frame);
	else
		print_bad_length(totals, &frame);
}

static int summarise(const struct totals *totals, int snap_len)
{
	unsigned long bad = totals->bad_icrc + totals->malformed, checked = totals->good + bad;

	printf("%lu frames, %lu of them RoCEv2: %lu good, %lu with a bad ICRC, %lu malformed, %lu not checked\n",
	       totals->frames - totals->batches + totals->batched, checked + totals->cut,
	       totals->good, totals->bad_icrc, totals->malformed, totals->cut);
	if (totals->batches)
		printf("%lu of the frames were captured before segmentation, in %lu batches.\n",
		       totals->batched, totals->batches);
	if (totals->unsupported)
		printf("xroce would drop %lu of the good frames, for an opcode or a P_Key that it lacks.\n",
		       totals->unsupported);
	if (totals->cut)
		printf("Frames that were not captured whole cannot be checked; the snap length was %d. Capture with `tcpdump -s 0`.\n",
		       snap_len);
	else if (!checked)
		printf("No frame was seen to go to UDP port %d. tcpdump misses what an RDMA NIC or xroce handles on the same interface.\n",
		       XROCE_UDP_PORT);
	return bad ? EXIT_BAD_FRAMES : checked ? EXIT_SUCCESS : EXIT_UNCHECKED;
}

static int check_capture(const char *path, pcap_t *pcap, const struct link_type *link)
{
	struct pcap_pkthdr *header;
	struct totals totals = {};
	struct record record;
	const uint8_t *data;
	int ret, status;

	while ((ret = pcap_next_ex(pcap, &header, &data)) == 1) {
		to_ethernet(&record, link, header, data);
		check_record(&totals, &record);
	}
	status = summarise(&totals, pcap_snapshot(pcap));
	if (ret != PCAP_ERROR)
		return status;
	/* That is how a capture ends when its writer is killed, and what came before is sound. */
	if (feof(pcap_file(pcap))) {
		printf("The file is cut off after frame %lu.\n", totals.frames);
		return status;
	}
	log_line("%s: cannot read past frame %lu: %s", path, totals.frames, pcap_geterr(pcap));
	return status ?: EXIT_UNCHECKED;
}

static const struct link_type *find_link_type(int dlt)
{
	for (size_t i = 0; i < ARRAY_SIZE(link_types); i++)
		if (link_types[i].dlt == dlt)
			return &link_types[i];
	return NULL;
}

static int verify_main(int argc, char **argv)
{
	char error[PCAP_ERRBUF_SIZE];
	const struct link_type *link;
	int status = EXIT_UNCHECKED;
	pcap_t *pcap;

	if (argc != 2)
		return usage_error("name one capture file");
	pcap = pcap_open_offline(argv[1], error);
	if (!pcap) {
		log_line("cannot read %s as pcap or pcapng: %s", argv[1], error);
		return status;
	}
	link = find_link_type(pcap_datalink(pcap));
	if (link)
		status = check_capture(argv[1], pcap, link);
	else
		log_line(
			"%s has link type %s; only Ethernet, Linux cooked and raw IP captures can be checked",
			argv[1], pcap_datalink_val_to_description_or_dlt(pcap_datalink(pcap)));
	pcap_close(pcap);
	return status;
}

const struct subcommand verify_command = {
	.name = "verify",
	.arguments = "FILE",
	.summary = "Check the RoCEv2 frames in a capture, and explain bad ICRCs",
	.help = "FILE is pcap or pcapng, from an Ethernet interface or `tcpdump -i any`; - is standard input.\n"
		"The exit status is 1 if a frame is bad, and 2 if the file is unreadable or none could be checked.\n",
	.main = verify_main,
};

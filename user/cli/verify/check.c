// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/verify/check.h"

#include <linux/if_ether.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <stdio.h>

#include "wire/batch.h"
#include "wire/bytes.h"
#include "wire/icrc.h"
#include "wire/icrc_cause.h"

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

	if (!icrc_is_standard(frame->ip, frame->ip_len)) {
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
static bool check_batch(struct totals *totals, uint8_t *bytes, size_t len)
{
	uint32_t gso_size = batch_find_gso_size(bytes, len);
	uint8_t segment[XROCE_MAX_FRAME];
	struct batch batch;
	struct frame frame;

	if (!gso_size || datagram_locate(&batch, bytes, len) != FRAME_OK)
		return false;
	batch_mark(bytes + batch.header_len - sizeof(struct udphdr), gso_size);
	if (batch_locate(&batch, bytes, len) != FRAME_OK)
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

/* The parsers of wire/ take Ethernet frames. */
static void check_datagram(struct totals *totals, const struct datagram *datagram)
{
	uint8_t bytes[ETH_HLEN + sizeof(struct ip6_hdr) + UINT16_MAX];
	size_t len = ETH_HLEN + min(datagram->captured, max(datagram->len, HEADERS_MAX));
	struct frame frame;
	int verdict;

	memset(bytes, 0, ETH_HLEN);
	store_be(bytes + offsetof(struct ethhdr, h_proto), 2, datagram->ether_type);
	memcpy(bytes + ETH_HLEN, datagram->ip, len - ETH_HLEN);
	if (check_batch(totals, bytes, len))
		return;
	verdict = frame_locate(&frame, bytes, len);
	if (verdict == FRAME_OK)
		check_packet(totals, &frame);
	else if (verdict == FRAME_NOT_ROCE)
		totals->foreign++;
	else
		print_bad_length(totals, &frame);
}

static void count_cut(struct cut_frames *cut, uint32_t len)
{
	cut->shortest = cut->count++ ? min(cut->shortest, len) : len;
	cut->longest = max(cut->longest, len);
}

void check_record(struct totals *totals, const struct record *record)
{
	struct datagram datagram;
	enum content content = unwrap(record, &datagram);
	bool whole = datagram.captured >= datagram.len;
	unsigned long batched = totals->batched;

	/* A runt that nothing has cut hides nothing. */
	if (content == CONTENT_TRUNCATED && whole && record->captured >= record->len)
		content = CONTENT_OTHER;
	totals->frames++;
	totals->contents[content]++;
	if (content == CONTENT_UNKNOWN_LINK)
		totals->unknown_link_type = record->link_type;
	if (content != CONTENT_ROCE_V2)
		return;
	if (datagram.fragmented && !(whole && datagram.lengths_agree))
		totals->fragmented++;
	else if (!whole && record->captured < record->len)
		count_cut(&totals->snapped, record->captured);
	else if (!whole && datagram.lengths_agree)
		count_cut(&totals->mirrored, record->captured);
	else
		check_datagram(totals, &datagram);
	if (datagram.tunnelled)
		totals->tunnelled += totals->batched - batched ?: 1;
}

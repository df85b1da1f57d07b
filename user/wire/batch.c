// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "wire/batch.h"

#include <endian.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "wire/bytes.h"
#include "wire/icrc.h"

/* Payload can look like a BTH, and each false one costs an ICRC. */
#define GSO_SIZE_GUESSES 4
#define SCAN_BLOCK	 128U

static bool has_id_of_frame(const struct batch *batch)
{
	return !gid_is_ipv4(&batch->flow.dgid) ||
	       batch->ipv4_id ==
		       load_be(batch->frame + batch->ip_offset + offsetof(struct iphdr, id), 4);
}

size_t batch_segment(const struct batch *batch, uint8_t *out)
{
	uint32_t len = batch_frame_len(batch), headers_len = batch->header_len - batch->ip_offset;
	uint8_t *ip = out + batch->ip_offset;

	memcpy(out, batch->frame, batch->header_len);
	memcpy(out + batch->header_len, batch->frame + batch->offset, len - batch->header_len);
	if (batch_is_single(batch) && has_id_of_frame(batch))
		return len;
	headers_resize(ip, headers_len, batch_packet_len(batch), batch->ipv4_id);
	headers_checksum(ip, headers_len);
	return len;
}

static uint32_t icrc_error(const struct batch *batch, typeof(icrc_begin) *compute)
{
	uint32_t headers_len = batch->header_len - batch->ip_offset, len = batch_packet_len(batch);
	const uint8_t *bth = batch->frame + batch->offset;
	uint8_t headers[HEADERS_MAX];
	__le32 stored;

	memcpy(headers, batch->frame + batch->ip_offset, headers_len);
	headers_resize(headers, headers_len, len, batch->ipv4_id);
	len -= XROCE_ICRC_LEN;
	memcpy(&stored, bth + len, sizeof(stored));
	return le32toh(stored) ^ compute(headers, headers_len, bth, len);
}

uint32_t batch_soft_roce_icrc_error(const struct batch *batch)
{
	return icrc_error(batch, icrc_begin);
}

uint32_t batch_icrc_error(const struct batch *batch)
{
	uint32_t error = icrc_error(batch, icrc_of_parts);

	return error && batch_is_at_soft_roce_flush(batch) && !batch_soft_roce_icrc_error(batch)
		       ? 0
		       : error;
}

void batch_put_ack_first(struct batch *batch)
{
	uint32_t second = batch->header_len + batch->gso_size;

	if (batch->gso_size > XROCE_MIN_PACKET + sizeof(__be32) &&
	    batch->end - second == XROCE_MIN_PACKET + sizeof(__be32) &&
	    batch->frame[second] == XROCE_ACKNOWLEDGE &&
	    opcode_is_rc_request(batch->frame[batch->header_len])) {
		batch_next(batch);
		batch->reversed = true;
	}
}

/* A WRITE's BTH and RETH, as few words. */
struct write_headers {
	uint64_t before_psn;
	__be32 psn; /* with AckReq */
	__be64 va;
	uint64_t rkey_and_length;
} __attribute__((packed));

uint32_t batch_count_run(const struct batch *batch, uint32_t most)
{
	const uint8_t *at = batch->frame + batch->offset;
	const struct write_headers *first = (const void *)at;
	uint32_t psn = be32toh(first->psn), len = be64toh(first->rkey_and_length), count;
	uint64_t va = be64toh(first->va);

	if (psn > XROCE_MASK_24)
		return 0;
	most = min(most, (batch->end - batch->offset - batch_packet_len(batch)) / batch->gso_size);
	for (count = 0; count < most; count++) {
		const struct write_headers *next = (const void *)(at += batch->gso_size);

		psn = (psn + 1) & XROCE_MASK_24;
		va += len;
		if (next->before_psn != first->before_psn || be32toh(next->psn) != psn ||
		    be64toh(next->va) != va || next->rkey_and_length != first->rkey_and_length)
			break;
	}
	return count;
}

static bool has_same_pkey(const uint8_t *first, const uint8_t *second)
{
	const size_t at = offsetof(struct xroce_bth, pkey);

	return !memcmp(first + at, second + at, sizeof(__be16));
}

static bool is_for_same_qp(const uint8_t *first, const uint8_t *second)
{
	const size_t at = offsetof(struct xroce_bth, qpn) + 1;

	return has_same_pkey(first, second) && !memcmp(first + at, second + at, 3);
}

/* Only a message's last packet can have less than a path MTU. */
static uint32_t length_step(uint32_t flags)
{
	return flags & XROCE_IS_LAST ? 4 : XROCE_MIN_MTU;
}

/* This has no branch and a fixed length, so that compilers vectorize it. */
static bool block_has_qpn(const uint8_t *block, uint32_t qpn)
{
	uint32_t found = 0;
	__be32 word;

	for (size_t at = 0; at < SCAN_BLOCK; at += sizeof(word)) {
		memcpy(&word, block + at, sizeof(word));
		found |= (word & htobe32(XROCE_MASK_24)) == htobe32(qpn & XROCE_MASK_24);
	}
	return found;
}

bool batch_may_begin_with(const struct packet *pkt)
{
	uint8_t bth[2 * sizeof(__be32)];
	uint32_t step = length_step(packet_flags(pkt)), at = XROCE_ICRC_LEN;

	/* Such a QPN is also in the last bytes of the next BTH's first word. */
	if ((pkt->dest_qpn & UINT16_MAX) == XROCE_PKEY_DEFAULT)
		return false;
	store_be(bth, sizeof(bth), (uint64_t)XROCE_PKEY_DEFAULT << 32 | pkt->dest_qpn);
	while (step < SCAN_BLOCK && at + sizeof(__be32) + SCAN_BLOCK <= pkt->len &&
	       !block_has_qpn(pkt->payload + at + sizeof(__be32), pkt->dest_qpn))
		at += SCAN_BLOCK;
	for (; at + sizeof(__be32) <= pkt->len; at += step)
		if (at + sizeof(bth) <= pkt->len ? is_for_same_qp(bth, pkt->payload + at)
						 : has_same_pkey(bth, pkt->payload + at))
			return false;
	return true;
}

uint32_t batch_find_gso_size(const uint8_t *data, size_t len)
{
	const struct xroce_opcode_info *info;
	uint32_t step, least, most, guesses = 0;
	struct batch batch;
	const uint8_t *bth;

	/* Offloads need a UDP checksum. */
	if (datagram_locate(&batch, data, len) != FRAME_OK || !batch_is_single(&batch) ||
	    !load_be(data + batch.header_len - sizeof(__be16), 2))
		return 0;
	bth = data + batch.header_len;
	info = &xroce_opcodes[bth[0]];
	if (!info->flags)
		return 0;
	step = length_step(info->flags);
	least = info->header_len + XROCE_ICRC_LEN;
	most = min(least + (info->flags & XROCE_HAS_PAYLOAD ? XROCE_MAX_MTU : 0),
		   batch.gso_size - XROCE_MIN_PACKET);
	for (batch.gso_size = least; batch.gso_size <= most && guesses < GSO_SIZE_GUESSES;
	     batch.gso_size += step) {
		if (!is_for_same_qp(bth, bth + batch.gso_size))
			continue;
		guesses++;
		if (batch_icrc_error(&batch))
			continue;
		/* One packet's payload can be made to look like more packets, ICRCs and all. */
		if (len <= XROCE_MAX_FRAME &&
		    icrc_valid(data + batch.ip_offset, batch.end - batch.ip_offset))
			break;
		return batch.gso_size;
	}
	return 0;
}

void batch_mark(uint8_t *udp, uint32_t gso_size)
{
	store_be(udp + offsetof(struct udphdr, len), 2, sizeof(struct udphdr) + gso_size);
}

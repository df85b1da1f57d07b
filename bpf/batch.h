/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Frames that hold several packets, because no device on their way has segmented them. The program
 * is not told the packets' length. This mirrors batch_find_gso_size() in user/wire/batch.c.
 */
#ifndef XROCE_BPF_BATCH_H
#define XROCE_BPF_BATCH_H

#include <xroce/opcode.h>

#include "icrc.h"

/* Payload can look like a BTH, and each false one costs an ICRC. */
#define GSO_SIZE_GUESSES 4
/* A search copies all that it may look at, so short packets are looked for first. */
#define NEAR_SEARCH 256
/* The BTH's first word holds the P_Key, and its second the QPN. */
#define BTH_PKEY_AND_QPN bpf_cpu_to_be64(0x0000ffff00ffffff)

/* Make pkt describe the len bytes at its bth_offset. */
static __always_inline void packet_resize(struct packet *pkt, __u32 len)
{
	pkt->udp_len = sizeof(struct udphdr) + len;
	pkt->ip_len = pkt->ip_header_len + pkt->udp_len;
	pkt->frame_len = headers_end(pkt) + len;
}

/* The first distance, from at to last, at which the BTH's P_Key and QPN come again; or 0. */
__noinline int find_next_bth(struct xdp_md *ctx, __u32 bth_offset, __u64 at, __u64 last, __u64 step)
{
	struct crc_buffer *buf = scratch_buffer();
	crc_word first;

	if (!buf || last > PACKET_MAX)
		return 0;
	barrier_var(last);
	if (bpf_xdp_load_bytes(ctx, bth_offset, buf->message, last + sizeof(first)))
		return 0;
	first = *(crc_word *)buf->message;
	for (int i = 0; i <= XROCE_MAX_MTU / 4; i++, at += step) {
		barrier_var(at);
		if (at > last)
			break;
		/* Older verifiers take no bounds from a comparison of two variables. */
		barrier_var(at);
		if (at > PACKET_MAX)
			break;
		barrier_var(at);
		if (!((*(crc_word *)(buf->message + at) ^ first) & BTH_PKEY_AND_QPN))
			return at;
	}
	return 0;
}

/* whole is as it was afterwards. The stack has no room for a copy. */
static __always_inline bool has_icrc_at(struct xdp_md *ctx, struct packet *whole, __u32 len)
{
	__u32 whole_len = packet_wire_len(whole), frame_len = whole->frame_len;
	bool valid;

	packet_resize(whole, len);
	valid = icrc_valid(ctx, whole);
	packet_resize(whole, whole_len);
	whole->frame_len = frame_len;
	return valid;
}

/* The length of a batch's first packet, as confirmed by its ICRC; or 0 if this is no batch. */
__noinline int find_gso_size(struct xdp_md *ctx, struct packet *whole)
{
	const struct xroce_opcode_info *info;
	__u32 step, at, last;

	if (!whole)
		return 0;
	info = &xroce_opcodes[whole->bth.opcode];
	/* Only a message's last packet can have less than a path MTU. */
	step = info->flags & XROCE_IS_LAST ? 4 : XROCE_MIN_MTU;
	at = info->header_len + XROCE_ICRC_LEN;
	last = at + (info->flags & XROCE_HAS_PAYLOAD ? XROCE_MAX_MTU : 0);
	if (last > packet_wire_len(whole) - XROCE_MIN_PACKET)
		last = packet_wire_len(whole) - XROCE_MIN_PACKET;
	if (!info->flags || at > last)
		return 0;
	for (int guess = 0; guess < GSO_SIZE_GUESSES; guess++, at += step) {
		__u32 near =
			at + NEAR_SEARCH < last && step < NEAR_SEARCH
				? find_next_bth(ctx, whole->bth_offset, at, at + NEAR_SEARCH, step)
				: 0;

		at = near ?: find_next_bth(ctx, whole->bth_offset, at, last, step);
		if (!at)
			break;
		if (!has_icrc_at(ctx, whole, at))
			continue;
		/* One packet's payload can be made to look like more packets, ICRCs and all. */
		return whole->frame_len <= XROCE_MAX_FRAME && icrc_valid(ctx, whole) ? 0 : at;
	}
	return 0;
}

#endif

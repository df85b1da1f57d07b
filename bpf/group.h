/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Check a group of a batch's packets with one copy and one CRC. Most of the cost of a short
 * packet's ICRC is in starting and finishing.
 *
 * The polynomial divides each good packet's message, so it divides any sum of shifted ones. The
 * packets therefore stay end to end, and each one's IP and UDP headers are XORed into the bytes
 * before it. One bad packet always spoils the sum, and so do two with the same damage. Others
 * cancel once in 2^32 times, which is as often as damage to one packet goes unnoticed.
 */
#ifndef XROCE_BPF_GROUP_H
#define XROCE_BPF_GROUP_H

#include "icrc.h"
#include "validate.h"

#define GROUP_PACKETS_MAX 64
/* Room for the longest headers that a group may have. Shorter ones have zeros before them. */
#define GROUP_HEAD	(LRH_LEN + sizeof(struct ipv6hdr) + sizeof(struct udphdr))
#define GROUP_BYTES_MAX (ICRC_MESSAGE_MAX - GROUP_HEAD)
#define GROUP_ID_OFFSET \
	(GROUP_HEAD - sizeof(struct udphdr) - sizeof(struct iphdr) + offsetof(struct iphdr, id))

struct group_head {
	crc_word words[GROUP_HEAD / sizeof(crc_word)]; /* with an IPv4 id of 0 */
	__u16 id, id_step;			       /* both 0 for IPv6 */
};

/* How many of left packets like this one a group can hold. None, with IPv4 options. */
static __always_inline __u32 group_size(const struct packet *pkt, __u32 left)
{
	__u32 most = GROUP_BYTES_MAX / packet_wire_len(pkt);

	if (gid_is_ipv4(&pkt->dgid) && pkt->ip_header_len != sizeof(struct iphdr))
		return 0;
	most = most < GROUP_PACKETS_MAX ? most : GROUP_PACKETS_MAX;
	return left < most ? left : most;
}

/* It is kept behind the longest message, since the stack has no room. */
static __always_inline struct group_head *group_load_head(struct xdp_md *ctx,
							  const struct packet *pkt,
							  struct crc_buffer *buf,
							  const __u64 ip_header_len)
{
	struct group_head *head = (void *)buf->message + ICRC_MESSAGE_MAX;
	__u8 *ip = (__u8 *)head->words + GROUP_HEAD - sizeof(struct udphdr) - ip_header_len;

	_Static_assert(ICRC_MESSAGE_MAX + sizeof(*head) <= sizeof(buf->message), "no room");
	__builtin_memset(head, 0, sizeof(*head));
	if (bpf_xdp_load_bytes(ctx, pkt->ip_offset, ip, ip_header_len + sizeof(struct udphdr)))
		return NULL;
	segment_headers(pkt, ip, ip_header_len);
	icrc_begin(ip, ip_header_len);
	if (ip_header_len == sizeof(struct iphdr)) {
		head->id = bpf_ntohs(((struct iphdr *)ip)->id);
		head->id_step = 1;
		((struct iphdr *)ip)->id = 0;
	}
	return head;
}

/* Make the next packet's message, which starts GROUP_HEAD bytes before its BTH. */
static __always_inline void group_add_head(struct group_head *head, __u8 *message)
{
	head->id += head->id_step;
#pragma unroll
	for (__u64 i = 0; i < GROUP_HEAD / sizeof(crc_word); i++)
		((crc_word *)message)[i] ^= head->words[i];
	*(__be16 *)(message + GROUP_ID_OFFSET) ^= bpf_htons(head->id);
}

static __always_inline bool is_for_same_qp(const struct packet *pkt, const struct xroce_bth *bth)
{
	return !((bth->qpn ^ pkt->bth.qpn) & bpf_htonl(XROCE_MASK_24)) &&
	       !((bth->opcode ^ pkt->bth.opcode) & XROCE_SERVICE_MASK);
}

/* Whether the count packets after this one, all of its length, are good and for its QP. */
__noinline int group_is_good(struct xdp_md *ctx, const struct packet *pkt, __u32 count)
{
	struct crc_buffer *buf = scratch_buffer();
	struct group_head *head;
	__u64 step, len, at = 0;

	if (!buf || !pkt)
		return false;
	head = pkt->ip_header_len == sizeof(struct iphdr)
		       ? group_load_head(ctx, pkt, buf, sizeof(struct iphdr))
		       : group_load_head(ctx, pkt, buf, sizeof(struct ipv6hdr));
	if (!head)
		return false;
	__builtin_memset((crc_word *)buf->message, 0, GROUP_HEAD);
	step = packet_wire_len(pkt);
	len = count * step;
	barrier_var(len);
	if (len > GROUP_BYTES_MAX)
		return false;
	barrier_var(len);
	if (len < XROCE_MIN_PACKET ||
	    bpf_xdp_load_bytes(ctx, pkt->bth_offset + step, buf->message + GROUP_HEAD, len))
		return false;
	for (int i = 0; i < GROUP_PACKETS_MAX && at < len; i++) {
		__u8 *bth;

		barrier_var(at);
		if (at > GROUP_BYTES_MAX)
			return false;
		barrier_var(at);
		bth = buf->message + GROUP_HEAD + at;
		if (!is_for_same_qp(pkt, (void *)bth) || validate_bth((void *)bth, step) != ACCEPT)
			return false;
		icrc_mask_bth(bth);
		group_add_head(head, bth - GROUP_HEAD);
		at += step;
		barrier_var(at);
		if (at > GROUP_BYTES_MAX)
			return false;
		barrier_var(at);
		icrc_end(buf->message + GROUP_HEAD + at);
	}
	return at == len && scratch_is_multiple(GROUP_HEAD + len);
}

#endif

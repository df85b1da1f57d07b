/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Check the invariant CRC, in a copy of the packet. */
#ifndef XROCE_BPF_ICRC_H
#define XROCE_BPF_ICRC_H

#include <xroce/opcode.h>

#include "crc32.h"
#include "parse.h"

#define LRH_LEN		 8 /* InfiniBand's link header, which RoCE replaces with ones */
#define ICRC_MESSAGE_MAX (LRH_LEN + XROCE_MAX_FRAME)

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct crc_buffer);
} xroce_scratch SEC(".maps");

static __always_inline struct crc_buffer *scratch_buffer(void)
{
	const __u32 zero = 0;

	return bpf_map_lookup_elem(&xroce_scratch, &zero);
}

/* Not static, so that its loops are verified only once. */
__noinline int scratch_is_multiple(__u64 len)
{
	struct crc_buffer *buf = scratch_buffer();

	barrier_var(len);
	return buf && len <= ICRC_MESSAGE_MAX && crc_divides(buf, len);
}

/*
 * CRC-32 inverts a message's first four bytes and its result. With both undone, by this and by
 * icrc_end(), the polynomial divides a good message. Fields that may change in flight count as
 * ones.
 */
static __always_inline void icrc_begin(__u8 *ip, __u64 ip_header_len)
{
	struct udphdr *udp = (void *)ip + ip_header_len;
	struct iphdr *ipv4 = (void *)ip;
	struct ipv6hdr *ipv6 = (void *)ip;

	*(crc_word *)(ip - LRH_LEN) = bpf_cpu_to_be64(0xffffffff);
	if (ip[0] >> 4 == 4) {
		ipv4->tos = 0xff;
		ipv4->ttl = 0xff;
		ipv4->check = 0xffff;
	} else {
		*(__be32 *)ip = bpf_htonl(0x6fffffff); /* traffic class and flow label */
		ipv6->hop_limit = 0xff;
	}
	udp->check = 0xffff;
}

static __always_inline void icrc_mask_bth(__u8 *bth)
{
	bth[offsetof(struct xroce_bth, qpn)] = 0xff; /* FECN, BECN and reserved bits */
}

static __always_inline void icrc_end(__u8 *end)
{
	*(__u32 *)(end - XROCE_ICRC_LEN) ^= 0xffffffff;
}

/* Turn a packet, its ICRC included, into a message of LRH_LEN + ip_len bytes. */
static __always_inline struct crc_buffer *icrc_message(struct xdp_md *ctx, const struct packet *pkt)
{
	struct crc_buffer *buf = scratch_buffer();
	__u64 ip_header_len = pkt->ip_header_len;
	__u8 *end = buf ? load_packet(ctx, pkt, buf->message + LRH_LEN) : NULL;

	barrier_var(ip_header_len);
	if (!end || ip_header_len > IP_MAX_HEADER_LEN)
		return NULL;
	/* Older verifiers would not know the bounds of a copy saved before the test. */
	barrier_var(ip_header_len);
	icrc_begin(buf->message + LRH_LEN, ip_header_len);
	icrc_mask_bth(buf->message + LRH_LEN + ip_header_len + sizeof(struct udphdr));
	icrc_end(end);
	return buf;
}

/* Put a FLUSH's transport headers once more before the ICRC, which is at offset in the message. */
static __always_inline bool icrc_repeat_headers(struct xdp_md *ctx, const struct packet *pkt,
						struct crc_buffer *buf, __u64 offset)
{
	barrier_var(offset);
	if (offset > LRH_LEN + IP_MAX_HEADER_LEN + sizeof(struct udphdr) + XROCE_FLUSH_LEN)
		return false;
	barrier_var(offset);
	if (bpf_xdp_load_bytes(ctx, pkt->bth_offset, buf->message + offset,
			       XROCE_FLUSH_LEN + XROCE_ICRC_LEN))
		return false;
	icrc_end(buf->message + offset + XROCE_FLUSH_LEN + XROCE_ICRC_LEN);
	return true;
}

__noinline int icrc_fits(struct xdp_md *ctx, const struct packet *pkt, __u32 like_soft_roce)
{
	struct crc_buffer *buf = pkt ? icrc_message(ctx, pkt) : NULL;
	__u64 ip_len;

	if (!buf)
		return false;
	ip_len = pkt->ip_len;
	if (like_soft_roce) {
		if (!icrc_repeat_headers(ctx, pkt, buf, LRH_LEN + ip_len - XROCE_ICRC_LEN))
			return false;
		ip_len += XROCE_FLUSH_LEN;
	}
	return scratch_is_multiple(LRH_LEN + ip_len);
}

static __always_inline bool icrc_valid(struct xdp_md *ctx, const struct packet *pkt)
{
	return icrc_fits(ctx, pkt, false) ||
	       (xroce_is_soft_roce_flush(&pkt->bth, packet_wire_len(pkt) - XROCE_ICRC_LEN) &&
		icrc_fits(ctx, pkt, true));
}

#endif

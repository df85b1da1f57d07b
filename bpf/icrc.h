/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Check the invariant CRC, in a copy of the packet. */
#ifndef XROCE_BPF_ICRC_H
#define XROCE_BPF_ICRC_H

#include "crc32.h"
#include "parse.h"

#define LRH_LEN 8 /* InfiniBand's link header, which RoCE replaces with ones */

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct crc_buffer);
} xroce_scratch SEC(".maps");

/* Fields that may change in flight count as ones. */
static __always_inline void icrc_mask(__u8 *ip, __u64 ip_header_len)
{
	struct udphdr *udp = (void *)ip + ip_header_len;
	struct iphdr *ipv4 = (void *)ip;
	struct ipv6hdr *ipv6 = (void *)ip;
	__u8 *bth = (__u8 *)(udp + 1);

	if (ip[0] >> 4 == 4) {
		ipv4->tos = 0xff;
		ipv4->ttl = 0xff;
		ipv4->check = 0xffff;
	} else {
		*(__be32 *)ip = bpf_htonl(0x6fffffff); /* traffic class and flow label */
		ipv6->hop_limit = 0xff;
	}
	udp->check = 0xffff;
	bth[offsetof(struct xroce_bth, qpn)] = 0xff; /* FECN, BECN and reserved bits */
}

/*
 * Turn a packet, its ICRC included, into a message of LRH_LEN + ip_len bytes. CRC-32 inverts the
 * first four bytes and its result; with both undone, the polynomial divides a good message.
 */
static __always_inline struct crc_buffer *icrc_message(struct xdp_md *ctx, __u32 ip_offset,
						       __u64 ip_header_len, __u64 ip_len)
{
	const __u32 zero = 0;
	struct crc_buffer *buf;
	__u8 *ip;

	if (ip_header_len > IP_MAX_HEADER_LEN || ip_len < XROCE_ICRC_LEN)
		return NULL;
	/* Older verifiers would not know the bounds of a copy saved before the test. */
	barrier_var(ip_header_len);
	barrier_var(ip_len);
	buf = bpf_map_lookup_elem(&xroce_scratch, &zero);
	if (!buf)
		return NULL;
	ip = buf->message + LRH_LEN;
	if (bpf_xdp_load_bytes(ctx, ip_offset, ip, ip_len))
		return NULL;
	*(crc_word *)buf->message = bpf_cpu_to_be64(0xffffffff);
	icrc_mask(ip, ip_header_len);
	*(__u32 *)(ip + ip_len - XROCE_ICRC_LEN) ^= 0xffffffff;
	return buf;
}

__noinline int icrc_valid(struct xdp_md *ctx, __u32 ip_offset, __u64 ip_header_len, __u64 ip_len)
{
	struct crc_buffer *buf;

	if (ip_len > XROCE_MAX_FRAME)
		return false;
	barrier_var(
		ip_len); /* or both its bounds become one test that the verifier cannot follow */
	buf = icrc_message(ctx, ip_offset, ip_header_len, ip_len);
	return buf && crc_divides(buf, LRH_LEN + ip_len);
}

#endif

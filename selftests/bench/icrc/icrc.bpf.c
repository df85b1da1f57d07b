// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Two checks of an untagged IPv4 frame's ICRC. Both pass a good frame and drop a bad one. */
#include "bpf/icrc.h"

static __always_inline struct packet whole_frame(struct xdp_md *ctx)
{
	__u32 ip_len = bpf_xdp_get_buff_len(ctx) - ETH_HLEN;
	struct packet pkt = { .ip_offset = ETH_HLEN,
			      .ip_header_len = sizeof(struct iphdr),
			      .ip_len = ip_len,
			      .udp_len = ip_len - sizeof(struct iphdr) };

	pkt.bth_offset = headers_end(&pkt);
	return pkt;
}

SEC("xdp.frags")
int sparse(struct xdp_md *ctx)
{
	struct packet pkt = whole_frame(ctx);

	return icrc_valid(ctx, &pkt) ? XDP_PASS : XDP_DROP;
}

__noinline int slice_by_8(struct crc_buffer *buf, __u64 len)
{
	__u32 crc = 0;
	__u8 *at;

	if (!buf || len > CRC_MAX_LEN)
		return false;
	at = buf->message;
	crc_for_blocks(at, len + CRC_BLOCK, CRC_BLOCK) {
#pragma unroll
		for (int i = 0; i < CRC_BLOCK_WORDS; i++)
			crc = crc_table_step(crc, crc_take(at + 8 * i, false));
	}
	return !crc;
}

/* The yardstick has the same copy, masks, tables and unrolling, and no helper call in its loop. */
SEC("xdp.frags")
int slicing(struct xdp_md *ctx)
{
	struct packet pkt = whole_frame(ctx);
	struct crc_buffer *buf = icrc_message(ctx, &pkt);
	__u64 len = pkt.ip_len;

	barrier_var(len);
	if (!buf || len > XROCE_MAX_FRAME)
		return XDP_DROP;
	barrier_var(len);
	crc_pad(buf, LRH_LEN + len);
	return slice_by_8(buf, LRH_LEN + len) ? XDP_PASS : XDP_DROP;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";

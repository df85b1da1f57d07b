// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The XDP program. It claims RoCEv2 frames for the addresses that a running daemon serves, drops
 * and counts the bad ones, and steers the rest into the daemon's AF_XDP sockets.
 */
#include "count.h"
#include "icrc.h"
#include "parse.h"
#include "report.h"
#include "validate.h"

/* Not static, so that it is verified once and not for every way of getting here. */
__noinline int xroce_drop(struct xdp_md *ctx, __u32 reason, __u32 qpn, __u32 report_all)
{
	/* Only the daemon uses this map, but a map lives only while a program refers to it. */
	asm volatile("" : : "r"(&xroce_qp_proto));

	count_drops(reason, 1);
	count_qp_error(&qpn, reason);
	if (report_all || report_is_due(reason))
		report(ctx, reason, qpn);
	return XDP_DROP;
}

static __always_inline int judge(struct xdp_md *ctx, const struct packet *pkt, __u32 icrc_xdp_max)
{
	int verdict = validate(pkt);

	/* The daemon can check only the frames that reach it. */
	if (verdict == ACCEPT && icrc_xdp_max && pkt->frame_len > icrc_xdp_max)
		return ACCEPT;
	/* A bad ICRC outranks other faults, which are then most likely its symptoms. */
	if (!icrc_valid(ctx, pkt->ip_offset, pkt->ip_header_len, pkt->ip_len))
		return XROCE_DROP_ICRC;
	return verdict;
}

SEC("xdp.frags")
int XROCE_PROGRAM(struct xdp_md *ctx)
{
	const __u32 queue = ctx->rx_queue_index, zero = 0;
	const struct xroce_config *config;
	const struct udphdr *udp;
	struct packet pkt;
	int verdict;

	udp = parse_udp(&pkt, ctx);
	/* The kernel takes a socket out of the map when its owner dies. */
	if (!udp || !bpf_map_lookup_elem(&xroce_xsks, &queue) ||
	    !bpf_map_lookup_elem(&xroce_addrs, &pkt.dgid))
		return XDP_PASS;
	config = bpf_map_lookup_elem(&xroce_config, &zero);
	if (!config)
		return XDP_PASS;

	verdict = parse_bth(&pkt, ctx, udp) ? judge(ctx, &pkt, config->icrc_xdp_max)
					    : XROCE_DROP_LENGTH;
	if (verdict != ACCEPT)
		return xroce_drop(ctx, verdict, pkt.qpn, config->report_all);
	count_qp_packet(&pkt.qpn, packet_wire_len(&pkt));
	return bpf_redirect_map(&xroce_xsks, queue, XDP_PASS);
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";

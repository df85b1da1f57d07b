// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The check of a group by itself. In the real program, a wrong "no" would only be slow. */
#include "bpf/group.h"
#include "bpf/batch.h"

/* Passes a batch if all of its packets after the first are good as one group. */
SEC("xdp.frags")
int group(struct xdp_md *ctx)
{
	struct packet pkt = {};
	struct udphdr udp;
	__u32 gso_size, count;

	if (!parse_udp(&pkt, ctx, &udp) || !parse_bth(&pkt, ctx))
		return XDP_ABORTED;
	gso_size = find_gso_size(ctx, &pkt);
	if (!gso_size)
		return XDP_ABORTED;
	count = packet_wire_len(&pkt) / gso_size - 1;
	packet_resize(&pkt, gso_size);
	if (group_size(&pkt, count) != count)
		return XDP_ABORTED;
	return group_is_good(ctx, &pkt, count) ? XDP_PASS : XDP_DROP;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";

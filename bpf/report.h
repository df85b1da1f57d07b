/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Show dropped frames to the daemon, which can then say who sent them and what was wrong. */
#ifndef XROCE_BPF_REPORT_H
#define XROCE_BPF_REPORT_H

#include <linux/if_ether.h>

#include "maps.h"
#include "parse.h"

#define REPORT_INTERVAL_NS 100000000
#define LINK_HEADER_MAX	   (ETH_HLEN + MAX_VLAN_TAGS * VLAN_TAG_LEN)
/* More than any frame needs, but the verifier cannot know that long headers mean a short packet. */
#define REJECT_SIZE (offsetof(struct xroce_reject, frame) + LINK_HEADER_MAX + LOADED_PACKET_MAX)

/* CPUs race for these, and at worst report a frame each. */
static __u64 next_report[XROCE_DROP_REASONS];

static __always_inline bool report_is_due(__u64 reason)
{
	__u64 now = bpf_ktime_get_coarse_ns();

	barrier_var(
		reason); /* keep the check, which the verifier needs and the compiler does not */
	if (reason >= XROCE_DROP_REASONS || now < next_report[reason])
		return false;
	next_report[reason] = now + REPORT_INTERVAL_NS;
	return true;
}

/* A packet of a batch is shown as the frame that it would have been. */
static __always_inline bool load_segment(struct xdp_md *ctx, const struct packet *pkt, __u8 *frame)
{
	__u64 ip_offset = pkt->ip_offset;

	barrier_var(ip_offset);
	if (ip_offset > LINK_HEADER_MAX)
		return false;
	barrier_var(ip_offset);
	return !bpf_xdp_load_bytes(ctx, 0, frame, LINK_HEADER_MAX) &&
	       load_packet(ctx, pkt, frame + ip_offset);
}

static __always_inline bool load_frame(struct xdp_md *ctx, const struct packet *pkt, __u8 *frame)
{
	__u64 len = pkt->frame_len;

	if (len > XROCE_MAX_FRAME)
		len = XROCE_MAX_FRAME;
	barrier_var(len);
	return len >= ETH_HLEN && !bpf_xdp_load_bytes(ctx, 0, frame, len);
}

static __always_inline void report(struct xdp_md *ctx, const struct packet *pkt,
				   enum xroce_drop_reason reason)
{
	struct xroce_reject *reject = bpf_ringbuf_reserve(&xroce_rejects, REJECT_SIZE, 0);

	if (!reject)
		return;
	reject->reason = reason;
	reject->qpn = pkt->qpn;
	reject->len = pkt->frame_len;
	reject->reserved = 0;
	if ((pkt->frame_len < bpf_xdp_get_buff_len(ctx) && load_segment(ctx, pkt, reject->frame)) ||
	    load_frame(ctx, pkt, reject->frame))
		bpf_ringbuf_submit(reject, 0);
	else
		bpf_ringbuf_discard(reject, 0);
}

#endif

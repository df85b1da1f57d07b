/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Show dropped frames to the daemon, which can then say who sent them and what was wrong. */
#ifndef XROCE_BPF_REPORT_H
#define XROCE_BPF_REPORT_H

#include <linux/if_ether.h>

#include "maps.h"

#define REPORT_INTERVAL_NS 100000000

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

static __always_inline void report(struct xdp_md *ctx, enum xroce_drop_reason reason, __u32 qpn)
{
	struct xroce_reject *reject = bpf_ringbuf_reserve(&xroce_rejects, sizeof(*reject), 0);
	__u64 len = bpf_xdp_get_buff_len(ctx);

	if (!reject)
		return;
	reject->reason = reason;
	reject->qpn = qpn;
	reject->len = len;
	reject->reserved = 0;
	if (len > sizeof(reject->frame))
		len = sizeof(reject->frame);
	barrier_var(len);
	if (len < ETH_HLEN || bpf_xdp_load_bytes(ctx, 0, reject->frame, len))
		bpf_ringbuf_discard(reject, 0);
	else
		bpf_ringbuf_submit(reject, 0);
}

#endif

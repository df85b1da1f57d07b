// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Adds what the daemon counted to the XDP program's counters, which a map update would race. */
#include "count.h"

SEC("syscall")
int xroce_tally(const struct xroce_qp_stats *delta)
{
	const __u32 qpn = delta->qpn;
	struct xroce_qp_stats *stats = bpf_map_lookup_elem(&xroce_qp_stats, &qpn);

	if (stats) {
		count(&stats->rx_packets, delta->rx_packets);
		count(&stats->rx_bytes, delta->rx_bytes);
		count(&stats->icrc_errors, delta->icrc_errors);
		count(&stats->bth_errors, delta->bth_errors);
		count(&stats->pkey_errors, delta->pkey_errors);
		count(&stats->source_errors, delta->source_errors);
	}
	if (delta->icrc_errors)
		count_drops(XROCE_DROP_ICRC, delta->icrc_errors);
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Programs for the loader to find in its way. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

SEC("xdp")
int firewall(struct xdp_md *ctx)
{
	return XDP_PASS;
}

/* Stands for the program of an older xroce. */
SEC("xdp.frags")
int xroce_v0(struct xdp_md *ctx)
{
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";

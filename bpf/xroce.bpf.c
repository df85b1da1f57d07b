// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The XDP program. It claims RoCEv2 frames for the addresses that a running daemon serves, drops
 * and counts the bad ones, and steers the rest into the daemon's AF_XDP sockets.
 */
#include "batch.h"
#include "count.h"
#include "group.h"
#include "icrc.h"
#include "parse.h"
#include "report.h"
#include "validate.h"

/* Not static, so that it is verified once and not for every way of getting here. */
__noinline int xroce_drop(struct xdp_md *ctx, const struct packet *pkt, __u32 reason,
			  __u32 report_all)
{
	__u32 qpn;

	/* Only the daemon uses this map, but a map lives only while a program refers to it. */
	asm volatile("" : : "r"(&xroce_qp_proto));

	if (!pkt)
		return XDP_DROP;
	/* Older verifiers want a map's key on the stack. */
	qpn = pkt->qpn;
	count_drops(reason, 1);
	count_qp_error(&qpn, reason);
	if (report_all || report_is_due(reason))
		report(ctx, pkt, reason);
	return XDP_DROP;
}

static __always_inline bool is_left_to_daemon(const struct packet *pkt, __u32 icrc_xdp_max)
{
	return icrc_xdp_max && pkt->frame_len > icrc_xdp_max;
}

/* verdict is that on the packet's BTH. */
static __always_inline int judge(struct xdp_md *ctx, const struct packet *pkt, int verdict,
				 __u32 icrc_xdp_max)
{
	/* The daemon can check only the frames that reach it. */
	if (verdict == ACCEPT && is_left_to_daemon(pkt, icrc_xdp_max))
		return ACCEPT;
	/* A bad ICRC outranks other faults, which are then most likely its symptoms. */
	if (!icrc_valid(ctx, pkt))
		return XROCE_DROP_ICRC;
	return verdict;
}

struct batch {
	struct xdp_md *ctx;
	struct packet pkt;
	struct xroce_config config;
	__u32 gso_size, end;
	__u32 good, marked; /* packets */
	bool is_good;	    /* the current packet */
	bool one_by_one;    /* since a group has failed */
	/* The latest good packets for one QP, which is looked up and counted once for them all. */
	struct {
		__u32 qpn, service;
		__u32 packets, bytes;
	} run;
};

static __always_inline bool continues_run(const struct batch *batch)
{
	return batch->run.packets && batch->run.qpn == batch->pkt.qpn &&
	       batch->run.service == (batch->pkt.bth.opcode & XROCE_SERVICE_MASK);
}

static __always_inline void end_run(struct batch *batch)
{
	if (batch->run.packets)
		count_qp_packets(&batch->run.qpn, batch->run.packets, batch->run.bytes);
	batch->good += batch->run.packets;
	batch->run.packets = batch->run.bytes = 0;
}

static __always_inline int judge_in_batch(struct batch *batch)
{
	struct packet *pkt = &batch->pkt;
	int verdict;

	pkt->qpn = 0;
	if (packet_wire_len(pkt) < XROCE_MIN_PACKET ||
	    bpf_xdp_load_bytes(batch->ctx, pkt->bth_offset, &pkt->bth, sizeof(pkt->bth)))
		return XROCE_DROP_LENGTH;
	pkt->qpn = bpf_ntohl(pkt->bth.qpn) & XROCE_MASK_24;
	verdict = validate_bth(&pkt->bth, packet_wire_len(pkt));
	if (verdict == ACCEPT && !continues_run(batch)) {
		end_run(batch);
		batch->run.qpn = pkt->qpn;
		batch->run.service = pkt->bth.opcode & XROCE_SERVICE_MASK;
		verdict = validate_destination(pkt);
	}
	/* Finding gso_size has checked the first packet's ICRC. */
	return pkt->nth ? judge(batch->ctx, pkt, verdict, batch->config.icrc_xdp_max) : verdict;
}

/* How many packets after the current one, which is good, can be accepted together. */
static __always_inline __u32 judge_group(struct batch *batch)
{
	const struct packet *pkt = &batch->pkt;
	__u32 count = group_size(pkt, (batch->end - pkt->bth_offset) / packet_wire_len(pkt) - 1);

	if (count < 2 || batch->one_by_one || is_left_to_daemon(pkt, batch->config.icrc_xdp_max))
		return 0;
	batch->one_by_one = !group_is_good(batch->ctx, pkt, count);
	return batch->one_by_one ? 0 : count;
}

/* Each call takes a packet or a group. Returns 1 after the last. */
static long receive_from_batch(__u32 call, struct batch *batch)
{
	struct packet *pkt = &batch->pkt;
	__u8 dropped = XROCE_OPCODE_DROPPED;
	__u32 count = batch->is_good ? judge_group(batch) : 0, left;
	int verdict = ACCEPT;

	pkt->nth = call ? pkt->nth + (count ?: 1) : 0;
	pkt->bth_offset = headers_end(pkt) + pkt->nth * batch->gso_size;
	left = batch->end - pkt->bth_offset;
	if (!count) {
		packet_resize(pkt, left < batch->gso_size ? left : batch->gso_size);
		verdict = judge_in_batch(batch);
		count = 1;
	}
	batch->is_good = verdict == ACCEPT;
	if (verdict == ACCEPT) {
		batch->run.packets += count;
		batch->run.bytes += count * packet_wire_len(pkt);
	} else {
		xroce_drop(batch->ctx, pkt, verdict, batch->config.report_all);
		batch->marked += !bpf_xdp_store_bytes(batch->ctx, pkt->bth_offset, &dropped, 1);
	}
	return left <= batch->gso_size;
}

/* Returns whether to redirect the frame: every packet is good or marked, and some are good. */
static __always_inline bool receive_batch(struct batch *batch)
{
	__u32 udp_offset = headers_end(&batch->pkt) - sizeof(struct udphdr);
	__u32 count = (packet_wire_len(&batch->pkt) + batch->gso_size - 1) / batch->gso_size;
	__be16 udp_len = bpf_htons(sizeof(struct udphdr) + batch->gso_size);

	batch->end = batch->pkt.ip_offset + batch->pkt.ip_len;
	bpf_loop(count & 0xffff, receive_from_batch, batch, 0);
	end_run(batch);
	return batch->good && batch->good + batch->marked == count &&
	       !bpf_xdp_store_bytes(batch->ctx, udp_offset + offsetof(struct udphdr, len), &udp_len,
				    sizeof(udp_len));
}

/* The kernel counts no frame that a socket refuses, so the daemon compares this with its own. */
static __always_inline int redirect(__u32 queue, int if_no_socket)
{
	struct xroce_queue_stats *stats = bpf_map_lookup_elem(&xroce_queues, &queue);
	int action = bpf_redirect_map(&xroce_xsks, queue, if_no_socket);

	if (stats && action == XDP_REDIRECT)
		count(&stats->redirects, 1);
	return action;
}

SEC("xdp.frags")
int XROCE_PROGRAM(struct xdp_md *ctx)
{
	const __u32 queue = ctx->rx_queue_index, zero = 0;
	const struct xroce_config *config;
	struct batch batch = { .ctx = ctx };
	struct packet *pkt = &batch.pkt;
	struct udphdr udp;
	const __u32 *claim;
	bool may_be_batch;
	int verdict;

	/* The kernel takes a socket out of the map when its owner dies. */
	if (!parse_udp(pkt, ctx, &udp) || !bpf_map_lookup_elem(&xroce_xsks, &queue))
		return XDP_PASS;
	claim = bpf_map_lookup_elem(&xroce_addrs, &pkt->dgid);
	config = bpf_map_lookup_elem(&xroce_config, &zero);
	if (!claim || !config)
		return XDP_PASS;
	/* Offloads need a UDP checksum. */
	may_be_batch = *claim & XROCE_CLAIM_BATCHES && udp.check;
	if (!parse_bth(pkt, ctx))
		return xroce_drop(ctx, pkt, XROCE_DROP_LENGTH, config->report_all);

	batch.gso_size = may_be_batch ? find_gso_size(ctx, pkt) : 0;
	if (batch.gso_size) {
		batch.config = *config;
		return receive_batch(&batch) ? redirect(queue, XDP_DROP) : XDP_DROP;
	}
	if (pkt->frame_len > XROCE_MAX_FRAME) {
		pkt->qpn = 0;
		return xroce_drop(ctx, pkt, XROCE_DROP_LENGTH, config->report_all);
	}
	verdict = judge(ctx, pkt, validate(pkt), config->icrc_xdp_max);
	if (verdict != ACCEPT)
		return xroce_drop(ctx, pkt, verdict, config->report_all);
	count_qp_packets(&pkt->qpn, 1, packet_wire_len(pkt));
	return redirect(queue, XDP_PASS);
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/responder/datagram.h"

#include "transport/responder/recvq.h"

#define IPV4_HEADER_LEN 20
/* On RoCE the service level is unused, and Mellanox NICs put the IP version there. UCX reads it. */
#define SL_IPV6 1
#define SL_IPV4 2

/* An IPv4 header goes in the second half, after zeros that keep it from being taken for IPv6. */
static void make_grh(uint8_t grh[GRH_LEN], const struct frame *frame)
{
	size_t len = gid_is_ipv4(&frame->flow.dgid) ? IPV4_HEADER_LEN : GRH_LEN;

	memset(grh, 0, GRH_LEN);
	memcpy(grh + GRH_LEN - len, frame->ip, len);
}

void datagram_receive(struct qp *qp, const struct frame *frame)
{
	const struct packet *pkt = &frame->packet;
	struct ib_uverbs_wc wc = {
		.byte_len = GRH_LEN + pkt->len,
		.src_qp = pkt->src_qpn,
		.wc_flags = IBV_WC_GRH,
		.sl = gid_is_ipv4(&frame->flow.dgid) ? SL_IPV4 : SL_IPV6,
	};
	uint8_t grh[GRH_LEN];

	if (pkt->qkey != qp->attr.qkey) {
		qp->counters.rx_discards++;
		qp_remark(qp, "Q_Key mismatch: %s sent 0x%x, and this QP has 0x%x",
			  gid_format(&frame->flow.sgid).text, pkt->qkey, qp->attr.qkey);
		return;
	}
	if (!rq_take(qp)) {
		qp->counters.rx_discards++;
		return;
	}
	make_grh(grh, frame);
	if (rq_fill(qp, 0, grh, GRH_LEN, false) == OUTCOME_DONE &&
	    rq_fill(qp, GRH_LEN, pkt->payload, pkt->len, true) == OUTCOME_DONE)
		rq_complete(qp, pkt, &wc);
	else if (!responder_has_bad_receive(&qp->resp))
		rq_fail(qp);
}

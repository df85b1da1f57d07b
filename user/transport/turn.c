// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/turn.h"

#include "transport/report.h"

struct quota qp_quota(struct qp *qp, enum half half, uint32_t room)
{
	uint64_t allowance = dcqcn_allowance(&qp->cc.rate, qp_now(qp), half);

	if (!allowance)
		qp_wake_by(qp, qp->cc.rate.next_send);
	return (struct quota){ min(room, BURST_PACKETS), min(allowance, DMA_BUFFER_SIZE) };
}

void qp_transmit(struct qp *qp, const struct path *path, const struct packet *pkt)
{
	struct engine *engine = qp->config.engine;
	uint32_t len = packet_wire_len(pkt);

	qp->counters.tx_packets++;
	qp->counters.tx_bytes += len;
	/* ACKs and CNPs are not paced, so counting them could delay data without bound. */
	if (pkt->opcode != XROCE_ACKNOWLEDGE && pkt->opcode != XROCE_CNP)
		dcqcn_sent(&qp->cc.rate, engine->now, len);
	qp_trace_packet(qp, XROCE_TRACE_TX, pkt);
	engine->ops->transmit(engine, path, pkt);
}

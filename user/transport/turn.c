// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/turn.h"

#include "transport/psn.h"
#include "transport/report.h"

/* No other QP is waiting for a turn, or has packets in flight. */
static bool is_alone(const struct qp *qp)
{
	const struct engine *engine = qp->config.engine;
	const struct list *charged = &engine->charged;

	return list_empty(&engine->requesters) && list_empty(&engine->responders) &&
	       list_empty(&engine->ready_peers) &&
	       (list_empty(charged) ||
		(charged->next == &qp->cc.charged_node && charged->prev == charged->next));
}

uint32_t qp_burst_bytes(const struct qp *qp)
{
	return is_alone(qp) ? BURST_BYTES_ALONE : BURST_BYTES;
}

struct quota qp_quota(struct qp *qp, enum half half, uint32_t room)
{
	uint64_t allowance = dcqcn_allowance(&qp->cc.rate, qp_now(qp), half);

	if (!allowance)
		qp_wake_by(qp, qp->cc.rate.next_send);
	return (struct quota){ min(room, is_alone(qp) ? BURST_PACKETS_ALONE : BURST_PACKETS),
			       min(allowance, qp_burst_bytes(qp)) };
}

static void count_packet(struct qp *qp, const struct packet *pkt)
{
	uint32_t len = packet_wire_len(pkt);

	qp->counters.tx_packets++;
	qp->counters.tx_bytes += len;
	/* ACKs and CNPs are not paced, so counting them could delay data without bound. */
	if (pkt->opcode != XROCE_ACKNOWLEDGE && pkt->opcode != XROCE_CNP)
		dcqcn_sent(&qp->cc.rate, qp_now(qp), len);
	qp_trace_packet(qp, XROCE_TRACE_TX, pkt);
}

void qp_transmit(struct qp *qp, const struct path *path, const struct packet *pkt)
{
	count_packet(qp, pkt);
	qp->config.engine->ops->transmit(qp, path, pkt, 1);
}

/* The burst's next packet has been filled in. */
static void burst_commit(struct qp *qp, const uint8_t *payload)
{
	struct engine *engine = qp->config.engine;

	if (payload && payload == engine->dma->spaced)
		engine->burst[engine->burst_len].is_spaced = true;
	if (++engine->burst_len == ARRAY_SIZE(engine->burst))
		burst_transmit(qp);
}

void burst_add(struct qp *qp, const struct packet *pkt)
{
	struct engine *engine = qp->config.engine;

	count_packet(qp, pkt);
	engine->burst[engine->burst_len] = *pkt;
	burst_commit(qp, pkt->payload);
}

uint32_t burst_continue(struct qp *qp, uint8_t opcode, uint32_t psn, uint32_t count)
{
	struct engine *engine = qp->config.engine;
	const uint8_t *payload;
	uint32_t added;

	for (added = 0; added < count && (payload = dma_take_next(engine->dma, qp->attr.mtu));
	     added++) {
		struct packet *next = &engine->burst[engine->burst_len];

		*next = (struct packet){ .opcode = opcode,
					 .dest_qpn = qp->attr.dest_qpn,
					 .psn = psn_add(psn, added),
					 .len = qp->attr.mtu,
					 .payload = payload };
		count_packet(qp, next);
		burst_commit(qp, payload);
	}
	return added;
}

void burst_transmit(struct qp *qp)
{
	struct engine *engine = qp->config.engine;

	if (engine->burst_len)
		engine->ops->transmit(qp, &qp->attr.path, engine->burst, engine->burst_len);
	engine->burst_len = 0;
}

void burst_make_room(struct qp *qp, uint32_t len)
{
	struct engine *engine = qp->config.engine;

	if (dma_send_room(engine->dma) >= len)
		return;
	burst_transmit(qp);
	engine->ops->release_payload(engine);
	dma_recycle(engine->dma);
}

const uint8_t *burst_read(struct qp *qp, uint64_t addr, uint32_t len, const struct dma_plan *plan)
{
	burst_transmit(qp);
	burst_make_room(qp, len);
	return dma_read(qp_dma(qp), qp->config.mem, addr, len, plan)
		       ? dma_take(qp_dma(qp), addr, len)
		       : NULL;
}

const uint8_t *burst_copy(struct qp *qp, const uint8_t *data, uint32_t len)
{
	burst_make_room(qp, len);
	return memcpy(dma_reserve(qp_dma(qp), len), data, len);
}

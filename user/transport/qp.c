// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A QP's life: creation, changes of state, and the way in for packets and timers. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "transport/internal.h"

#define CNP_GAP (50 * USEC)

static void expire(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, timer);

	if (qp_park(qp))
		return;
	reply_expire(qp);
	retry_expire(qp);
	/* Either half may also have been waiting for the rate limit. */
	if (qp->rate.next_send > qp_now(qp))
		qp_wake_by(qp, qp->rate.next_send);
	if (qp_can_send(qp) && qp->req.next != qp->req.tail)
		requester_schedule(qp);
	if (qp->resp.responses_due)
		responder_schedule(qp);
}

static void clear(struct qp *qp)
{
	qp->attr = (struct qp_attr){ .state = XROCE_QPS_RESET };
	qp->req = (struct requester){ .stream.mem = qp->config.mem };
	qp->resp = (struct responder){ .stream.mem = qp->config.mem };
	qp->rate = (struct rate){ 0 };
	peer_put(qp->peer);
	qp->peer = NULL;
	qp->abort_reason = NULL;
	qp->trace.frozen = false;
	qp->failure[0] = qp->remark[0] = '\0';
	list_init(&qp->req.node);
	list_init(&qp->req.charged_node);
	list_init(&qp->resp.node);
	retry_start(qp);
}

int qp_init(struct qp *qp, const struct qp_config *config)
{
	size_t data =
		max(config->max_send_sge * sizeof(struct ibv_sge), (size_t)config->max_inline);

	*qp = (struct qp){
		.config = *config,
		.send_slots = roundup_pow2(config->send_depth),
		.send_wqe_size = sizeof(struct send_wqe) +
				 DIV_ROUND_UP(max(data, (size_t)ATOMIC_SIZE), 8) * 8,
	};
	timer_init(&qp->timer, expire);
	list_init(&qp->parked);
	clear(qp);
	qp->send_wqes = reallocarray(NULL, qp->send_slots, qp->send_wqe_size);
	qp->recv_wqe =
		malloc(sizeof(struct recv_wqe) + config->max_recv_sge * sizeof(struct ibv_sge));
	if (qp->send_wqes && qp->recv_wqe)
		return 0;
	qp_destroy(qp);
	return -ENOMEM;
}

/* Leave the engine with nothing that refers to this QP, and the peer with the ACK it is owed. */
static void stop(struct qp *qp)
{
	dma_flush(qp_dma(qp));
	reply_release(qp);
	/* A NAK that has not left may yet vouch for a write that failed, so it is not kept. */
	qp->resp.failing &= !qp->resp.reply_due;
	qp->resp.reply_due = false;
	qp->resp.responses_due = 0;
	requester_charge(qp, 0);
	list_remove(&qp->req.node);
	list_remove(&qp->resp.node);
	timer_cancel(&qp->config.engine->timers, &qp->timer);
}

void qp_destroy(struct qp *qp)
{
	stop(qp);
	list_remove(&qp->parked);
	peer_put(qp->peer);
	free(qp->send_wqes);
	free(qp->recv_wqe);
	free(qp->resources);
}

void qp_set_state(struct qp *qp, enum xroce_qp_state state)
{
	enum xroce_qp_state old = qp->attr.state;

	if (state == XROCE_QPS_RESET || state == XROCE_QPS_ERR)
		stop(qp);
	if (state == XROCE_QPS_RESET)
		clear(qp);
	if (state == old)
		return;
	qp->attr.state = state;
	if (state < XROCE_QPS_SQE)
		qp->remarked_at = 0;
	qp_trace(qp, TRACE_STATE, state, old, 0);
	qp->config.ops->state_changed(qp, old);

	if (state == XROCE_QPS_SQE)
		sq_flush(qp);
	if (state != XROCE_QPS_ERR)
		return;
	qp->trace.frozen = true;
	/* Programs report the first error that they poll, so the request at fault goes first. */
	if (qp->resp.recv_status)
		rq_flush(qp);
	sq_flush(qp);
	rq_flush(qp);
	if (qp->config.has_srq)
		qp->config.ops->event(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
}

void qp_doorbell(struct qp *qp)
{
	if (qp_park(qp))
		return;
	if (qp_can_send(qp))
		requester_schedule(qp);
	else if (qp->attr.state == XROCE_QPS_ERR || qp->attr.state == XROCE_QPS_SQE)
		sq_flush(qp);
	if (qp->attr.state == XROCE_QPS_ERR)
		rq_flush(qp);
}

void qp_unpark(struct qp *qp)
{
	const struct responder *resp = &qp->resp;

	list_remove(&qp->parked);
	qp_doorbell(qp);
	if (qp->attr.state == XROCE_QPS_RESET || qp->attr.state == XROCE_QPS_ERR)
		return;
	if (qp->abort_reason)
		requester_schedule(qp);
	if (resp->reply_due || resp->responses_due || resp->cnp_due)
		responder_schedule(qp);
	retry_resume(qp);
	qp_wake_by(qp, qp_now(qp));
}

void qp_explain(struct qp *qp, const char *fmt, ...)
{
	va_list args;

	if (qp->failure[0])
		return;
	va_start(args, fmt);
	vsnprintf(qp->failure, sizeof(qp->failure), fmt, args);
	va_end(args);
	log_limited("QP %u failed: %s", qp_number(qp), qp->failure);
}

void qp_remark(struct qp *qp, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(qp->remark, sizeof(qp->remark), fmt, args);
	va_end(args);
	qp->remarked_at = qp_now(qp);
	log_limited("QP %u: %s", qp_number(qp), qp->remark);
}

void qp_abort(struct qp *qp, const char *reason)
{
	if (qp->attr.state == XROCE_QPS_RESET || qp->attr.state == XROCE_QPS_ERR)
		return;
	if (qp_park(qp)) {
		qp->abort_reason = reason;
		return;
	}
	qp_explain(qp, "%s", reason);
	qp->config.ops->event(qp, IBV_EVENT_QP_FATAL);
	qp_set_state(qp, XROCE_QPS_ERR);
}

void qp_count_completion(struct qp *qp, enum trace_type type, const struct ib_uverbs_wc *wc,
			 bool delivered)
{
	qp_trace(qp, type, wc->status, wc->byte_len, wc->wr_id);
	qp->config.engine->news = true;
	qp->counters.completions += delivered;
	qp->counters.completion_errors += delivered && wc->status != IBV_WC_SUCCESS;
	if (delivered || qp->attr.state == XROCE_QPS_ERR)
		return;
	/* Callers are in the middle of a packet or a request, so the QP fails on its next turn. */
	qp->abort_reason = "its completion queue overran; poll it more often, or create it larger";
	requester_schedule(qp);
}

static void trace_packet(struct qp *qp, enum trace_type type, const struct packet *pkt)
{
	qp_trace(qp, type, pkt->opcode, pkt->psn | (pkt->ack_req ? TRACE_ACK_REQ : 0),
		 pkt->len | (uint64_t)pkt->syndrome << 32);
}

void qp_transmit(struct qp *qp, const struct path *path, const struct packet *pkt)
{
	struct engine *engine = qp->config.engine;
	uint32_t len = packet_wire_len(pkt);

	qp->counters.tx_packets++;
	qp->counters.tx_bytes += len;
	/* The rate does not hold these back, so they would only run up a debt. */
	if (pkt->opcode != XROCE_ACKNOWLEDGE && pkt->opcode != XROCE_CNP)
		rate_sent(&qp->rate, engine->now, len);
	trace_packet(qp, TRACE_TX, pkt);
	engine->ops->transmit(engine, path, pkt);
}

struct quota qp_quota(struct qp *qp, enum half half, uint32_t room)
{
	uint64_t allowance = rate_allowance(&qp->rate, qp_now(qp), half);

	if (!allowance)
		qp_wake_by(qp, qp->rate.next_send);
	return (struct quota){ min(room, BURST_PACKETS), min(allowance, DMA_BUFFER_SIZE) };
}

/* DCQCN's notification point. */
static void note_congestion(struct qp *qp)
{
	qp->counters.ecn_marks++;
	if (qp->resp.last_cnp && qp_now(qp) - qp->resp.last_cnp < CNP_GAP)
		return;
	qp->resp.last_cnp = qp_now(qp);
	qp->resp.cnp_due = true;
	responder_schedule(qp);
}

static void receive_connected(struct qp *qp, const struct frame *frame)
{
	const struct packet *pkt = &frame->packet;

	if (pkt->opcode == XROCE_CNP) {
		qp->counters.cnps_received++;
		rate_cut(&qp->rate, qp_now(qp));
		return;
	}
	if ((frame->flow.traffic_class & ECN_MASK) == ECN_CE)
		note_congestion(qp);
	if (packet_flags(pkt) & XROCE_IS_RESPONSE) {
		completer_receive(qp, pkt);
		return;
	}
	if (!qp->resp.established && qp->attr.state == XROCE_QPS_RTR)
		qp->config.ops->event(qp, IBV_EVENT_COMM_EST);
	qp->resp.established = qp->config.engine->news = true;
	if (qp->config.service == XROCE_SERVICE_RC)
		responder_receive_rc(qp, pkt);
	else
		responder_receive_uc(qp, pkt);
}

/* XDP checks the service and the source too, but frames wait in rings, and local ones skip it. */
static bool is_meant_for(const struct qp *qp, const struct frame *frame)
{
	uint8_t opcode = frame->packet.opcode;

	if (qp->config.service == XROCE_SERVICE_UD)
		return (opcode & XROCE_SERVICE_MASK) == XROCE_SERVICE_UD;
	return (opcode == XROCE_CNP || (opcode & XROCE_SERVICE_MASK) == qp->config.service) &&
	       gid_equal(&frame->flow.sgid, &qp->attr.path.flow.dgid);
}

void qp_receive(struct qp *qp, const struct frame *frame)
{
	bool ours = is_meant_for(qp, frame), failed = qp->attr.state == XROCE_QPS_ERR;

	trace_packet(qp, TRACE_RX, &frame->packet);
	if (ours && failed)
		reply_repeat_fatal(qp, &frame->packet);
	if (!ours || failed || qp->attr.state < XROCE_QPS_RTR || qp->abort_reason) {
		qp->counters.rx_discards++;
		return;
	}
	qp->last_heard = qp_now(qp);
	if (qp->config.service == XROCE_SERVICE_UD)
		datagram_receive(qp, frame);
	else
		receive_connected(qp, frame);
}

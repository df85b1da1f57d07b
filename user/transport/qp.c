// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A QP's life: creation, changes of state, and the way in for packets and timers. */
#include <errno.h>
#include <stdlib.h>

#include "transport/lifecycle.h"
#include "transport/report.h"
#include "transport/requester/completer.h"
#include "transport/requester/recovery.h"
#include "transport/requester/sendq.h"
#include "transport/requester/timeout.h"
#include "transport/responder/datagram.h"
#include "transport/responder/recvq.h"
#include "transport/responder/reply.h"
#include "transport/responder/responder.h"
#include "transport/turn.h"

static void expire(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, timer);

	if (qp_park(qp))
		return;
	reply_expire(qp);
	if (qp_can_send(qp))
		recovery_on_timer(qp);
	qp_check_requester(qp);
	/* Either half may also have been waiting for the rate limit. */
	if (qp->cc.rate.next_send > qp_now(qp))
		qp_wake_by(qp, qp->cc.rate.next_send);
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
	congestion_destroy(&qp->cc);
	congestion_init(&qp->cc, qp->config.engine);
	qp->peer_migreq = PEER_UNHEARD;
	qp->abort_reason = NULL;
	qp->injected_status = IBV_WC_SUCCESS;
	qp->trace.frozen = false;
	qp_forget_trouble(qp);
	list_init(&qp->req.node);
	list_init(&qp->resp.node);
	recovery_start(qp);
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
	/* An unsent NAK is dropped: it would acknowledge earlier writes, which may have failed. */
	qp->resp.fatal_nak &= !qp->resp.reply_due;
	qp->resp.reply_due = false;
	qp->resp.responses_due = 0;
	congestion_release(&qp->cc);
	list_remove(&qp->req.node);
	list_remove(&qp->resp.node);
	timer_cancel(&qp->config.engine->timers, &qp->timer);
}

void qp_stop(struct qp *qp)
{
	stop(qp);
	list_remove(&qp->parked);
}

void qp_destroy(struct qp *qp)
{
	qp_stop(qp);
	congestion_destroy(&qp->cc);
	qp_forget_trouble(qp);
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
	qp_trace(qp, XROCE_TRACE_STATE, state, old, 0);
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
	timeout_resume(qp);
	qp_wake_by(qp, qp_now(qp));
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

static void receive_connected(struct qp *qp, const struct frame *frame)
{
	const struct packet *pkt = &frame->packet;

	if (pkt->opcode == XROCE_CNP) {
		qp->counters.cnps_received++;
		congestion_on_cnp(&qp->cc);
		return;
	}
	qp->peer_migreq = pkt->lacks_migreq ? PEER_LACKS_MIGREQ : PEER_SETS_MIGREQ;
	if ((frame->flow.traffic_class & ECN_MASK) == ECN_CE)
		reply_note_congestion(qp);
	if (packet_flags(pkt) & XROCE_IS_RESPONSE) {
		completer_receive(qp, pkt);
		qp_check_requester(qp);
		return;
	}
	if (!qp->resp.established && qp->attr.state == XROCE_QPS_RTR)
		qp->config.ops->event(qp, IBV_EVENT_COMM_EST);
	qp->resp.established = true;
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

bool qp_receive(struct qp *qp, const struct frame *frame)
{
	bool ours = is_meant_for(qp, frame), failed = qp->attr.state == XROCE_QPS_ERR;
	uint32_t expected = qp->resp.expected_psn;

	qp_trace_packet(qp, XROCE_TRACE_RX, &frame->packet);
	if (ours && failed)
		reply_repeat_fatal(qp, &frame->packet);
	if (!ours || failed || qp->attr.state < XROCE_QPS_RTR || qp->abort_reason) {
		qp->counters.rx_discards++;
		return false;
	}
	qp->last_heard = qp_now(qp);
	if (qp->config.service == XROCE_SERVICE_UD)
		datagram_receive(qp, frame);
	else
		receive_connected(qp, frame);
	/* An RC QP sends its NAK first. */
	if (qp->config.service != XROCE_SERVICE_RC && responder_has_bad_receive(&qp->resp))
		qp_set_state(qp, XROCE_QPS_ERR);
	return qp->config.service == XROCE_SERVICE_RC && qp->resp.expected_psn != expected;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the transport's files call in each other. */
#ifndef XROCE_TRANSPORT_INTERNAL_H
#define XROCE_TRANSPORT_INTERNAL_H

#include "transport/qp.h"

/* A large READ goes as requests of this many packets, so that the window can govern it. */
#define READ_REQUEST_PACKETS 32U

/* How far a is after b, on the circle of 24-bit PSNs. */
static inline uint32_t psn_distance(uint64_t a, uint64_t b)
{
	return (a - b) & XROCE_MASK_24;
}

static inline uint32_t psn_add(uint32_t psn, int32_t n)
{
	return (psn + n) & XROCE_MASK_24;
}

/* The 2^23 PSNs before the expected one are duplicates; the rest lie ahead. */
static inline bool psn_before(uint32_t a, uint32_t b)
{
	return psn_distance(a, b) > XROCE_MASK_24 / 2;
}

static inline uint32_t packets_for(uint32_t length, uint32_t mtu)
{
	return length ? (length - 1) / mtu + 1 : 1;
}

static inline uint64_t qp_now(const struct qp *qp)
{
	return qp->config.engine->now;
}

static inline struct dma *qp_dma(const struct qp *qp)
{
	return qp->config.engine->dma;
}

static inline bool qp_can_send(const struct qp *qp)
{
	return qp->attr.state == XROCE_QPS_RTS || qp->attr.state == XROCE_QPS_SQD;
}

static inline struct send_wqe *sq_at(const struct qp *qp, uint32_t index)
{
	return (void *)((char *)qp->send_wqes +
			(size_t)(index & (qp->send_slots - 1)) * qp->send_wqe_size);
}

/* What is left of a QP's turn. It ends when either runs out. */
struct quota {
	uint32_t packets, bytes;
};

static inline bool quota_is_spent(const struct quota *quota)
{
	return !quota->packets || !quota->bytes;
}

/* How many more packets the turn will hold, if all are of messages of this length. */
static inline uint32_t quota_room(const struct quota *quota, const struct qp *qp, uint32_t length)
{
	return min(quota->packets, DIV_ROUND_UP(quota->bytes, max(min(length, qp->attr.mtu), 1U)));
}

static inline void quota_spend(struct quota *quota, uint32_t packets, uint32_t bytes)
{
	quota->packets -= min(quota->packets, packets);
	quota->bytes -= min(quota->bytes, bytes);
}

static inline void requester_schedule(struct qp *qp)
{
	if (!list_linked(&qp->req.node))
		list_append(&qp->config.engine->requesters, &qp->req.node);
}

static inline void responder_schedule(struct qp *qp)
{
	if (!list_linked(&qp->resp.node))
		list_append(&qp->config.engine->responders, &qp->resp.node);
}

static inline void qp_wake_by(struct qp *qp, uint64_t deadline)
{
	timer_arm_by(&qp->config.engine->timers, &qp->timer, deadline);
}

/* Returns true if the QP's memory is suspended. Whatever it was to do waits for qp_unpark(). */
static inline bool qp_park(struct qp *qp)
{
	struct memory *mem = qp->config.mem;

	if (mem->suspended && !list_linked(&qp->parked))
		list_append(&mem->parked, &qp->parked);
	return mem->suspended;
}

/* qp.c */
void qp_unpark(struct qp *qp);
void qp_set_state(struct qp *qp, enum xroce_qp_state state);
/* Record why the QP is about to fail. */
void qp_explain(struct qp *qp, const char *fmt, ...) __printf(2, 3);
void qp_transmit(struct qp *qp, const struct path *path, const struct packet *pkt);
/* What room and the rate allow one half now. If the rate allows nothing, the QP is woken later. */
struct quota qp_quota(struct qp *qp, enum half half, uint32_t room);
void qp_count_completion(struct qp *qp, enum trace_type type, const struct ib_uverbs_wc *wc,
			 bool delivered);

/* sendq.c: requests from fetch to completion */
uint32_t sq_turn(struct qp *qp, uint32_t room);
/* The request to send next, after running any local ones before it; NULL if there is none yet. */
struct send_wqe *sq_next(struct qp *qp);
/* Move past the packets just sent from that request. */
void sq_advance(struct qp *qp, const struct send_wqe *wqe, uint32_t packets);
/* Complete finished requests, and fail the QP if the oldest one has failed. */
void sq_retire(struct qp *qp);
void sq_flush(struct qp *qp);
void wqe_fail(struct qp *qp, struct send_wqe *wqe, enum ibv_wc_status status, const char *fmt, ...)
	__printf(4, 5);

/* segment.c: requests into packets */
/*
 * Make the packet at psn of request index, given that up to room packets will follow it in this
 * turn. Returns the PSNs that it uses, or 0 after failing the request.
 */
uint32_t segment_build(struct qp *qp, uint32_t index, uint64_t psn, uint32_t room,
		       struct packet *pkt);

/* scatter.c: payload into a request's SGEs */
struct scatter {
	const struct ibv_sge *sge;
	uint32_t num_sge;
	const void *pd;
	struct dma_stream *stream;
};

/* The caller has checked that it fits. On failure *culprit is the L_Key at fault. */
enum key_fault scatter_write(struct qp *qp, const struct scatter *to, uint32_t offset,
			     const uint8_t *data, uint32_t len, bool last, uint32_t *culprit);

/* requester.c: sending on RC */
uint32_t requester_turn(struct qp *qp, uint32_t room);
/* The turn of a QP that has been waiting for the budget, or for its peer's window. */
uint32_t requester_resume(struct qp *qp, uint32_t room);
void requester_charge(struct qp *qp, uint32_t packets);

/* unreliable.c: sending on UC and UD */
uint32_t unreliable_turn(struct qp *qp, uint32_t room);

/* completer.c: ACKs, NAKs and responses arriving */
void completer_receive(struct qp *qp, const struct packet *pkt);

/* retry.c: when to send again, and when to give up */
void retry_start(struct qp *qp);
void retry_sent(struct qp *qp, uint64_t psn, bool solicits_reply);
void retry_progress(struct qp *qp, uint32_t packets);
void retry_lost(struct qp *qp);
void retry_not_ready(struct qp *qp, uint8_t timer_code);
void retry_probed(struct qp *qp);
void retry_expire(struct qp *qp);
void retry_suspend(struct qp *qp);
void retry_resume(struct qp *qp);

/* responder.c: RC and UC requests arriving */
void responder_receive_rc(struct qp *qp, const struct packet *pkt);
void responder_receive_uc(struct qp *qp, const struct packet *pkt);

/* What became of a request. The last three are also the codes of the NAKs that report them. */
enum outcome {
	OUTCOME_DONE = -2,
	OUTCOME_NOT_READY = -1,
	OUTCOME_INVALID = XROCE_NAK_INVALID_REQUEST,
	OUTCOME_ACCESS = XROCE_NAK_REMOTE_ACCESS,
	OUTCOME_FAULT = XROCE_NAK_REMOTE_OPERATION,
};

/* execute.c: what a request does to memory */
enum outcome execute_send(struct qp *qp, const struct packet *pkt);
enum outcome execute_write(struct qp *qp, const struct packet *pkt);
enum outcome execute_atomic(struct qp *qp, const struct packet *pkt, uint64_t *original);
/* Check the QP's and the key's permissions for a remote access, and find its address. */
enum outcome execute_resolve(struct qp *qp, uint32_t access, uint32_t rkey, uint64_t va,
			     uint32_t len, uint64_t *addr);
enum outcome execute_refuse(struct qp *qp, enum outcome outcome, const char *fmt, ...)
	__printf(3, 4);
enum outcome execute_unmapped(struct qp *qp);

/* recvq.c: receives from fetch to completion */
bool rq_take(struct qp *qp);
/* Put bytes in the receive taken. On failure, resp.recv_status says how it is to complete. */
enum outcome rq_fill(struct qp *qp, uint32_t offset, const uint8_t *data, uint32_t len, bool last);
/* pkt is the message's last packet. */
void rq_complete(struct qp *qp, const struct packet *pkt, struct ib_uverbs_wc *wc);
void rq_fail(struct qp *qp);
void rq_flush(struct qp *qp);

/* datagram.c: UD packets arriving */
void datagram_receive(struct qp *qp, const struct frame *frame);

/* reply.c: ACKs, NAKs, responses and CNPs leaving */
uint32_t reply_turn(struct qp *qp, uint32_t room);
void reply_ack(struct qp *qp, uint32_t psn, bool may_wait);
void reply_nak(struct qp *qp, uint8_t syndrome, uint32_t psn);
void reply_fatal(struct qp *qp, enum outcome outcome, uint32_t psn);
/* A packet from the peer has reached a QP in ERR. */
void reply_repeat_fatal(struct qp *qp, const struct packet *pkt);
/* Queue the response to a READ or atomic request, from the request's PSN on. */
void reply_respond(struct qp *qp, struct read_resource *res, const struct packet *request);
/* Send an ACK that was being held back. */
void reply_release(struct qp *qp);
/* The consumer is sending: an ACK that was held back for this goes with it. */
void reply_note_request(struct qp *qp);
void reply_expire(struct qp *qp);

static inline struct read_resource *resource_at(const struct qp *qp, uint32_t index)
{
	return &qp->resources[index & (qp->resource_slots - 1)];
}

/* The index of the oldest resource still kept. */
static inline uint32_t resource_oldest(const struct qp *qp)
{
	return qp->resp.resource_count - qp->resource_slots;
}

#endif

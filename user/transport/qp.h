/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A queue pair: its attributes, the state of its two halves, and what its consumer may call. */
#ifndef XROCE_TRANSPORT_QP_H
#define XROCE_TRANSPORT_QP_H

#include <rdma/ib_user_verbs.h>

#include "transport/congestion.h"
#include "transport/engine.h"
#include "transport/key.h"
#include "transport/trace.h"

#define MAX_RD_ATOMIC	128
#define GRH_LEN		40
#define QKEY_CONTROLLED 0x80000000U
#define QP_TEXT_LEN	224

/* The work queues and completion queues, which belong to the consumer. */
struct qp_ops {
	/* Copy out the next request. False if there is none. */
	bool (*fetch_send)(struct qp *qp, struct send_wqe *wqe);
	bool (*fetch_recv)(struct qp *qp, struct recv_wqe *wqe);
	/* Finish the oldest request fetched; wc is NULL if unsignalled. False if the CQ overran. */
	bool (*complete_send)(struct qp *qp, const struct ib_uverbs_wc *wc);
	bool (*complete_recv)(struct qp *qp, const struct ib_uverbs_wc *wc, bool solicited);
	void (*event)(struct qp *qp, enum ibv_event_type event);
	void (*state_changed)(struct qp *qp, enum xroce_qp_state old);
	/* The path and the MTU for a UD send, or NULL if the QP may not use that handle. */
	const struct path *(*find_ah)(struct qp *qp, uint32_t ah, uint32_t *mtu);
};

struct qp_config {
	const struct qp_ops *ops;
	struct engine *engine;
	struct memory *mem;
	struct key_scope keys; /* includes the QPN */
	const void *recv_pd;   /* an SRQ may be in another protection domain */
	enum xroce_service service;
	bool signal_all, has_srq;
	uint32_t send_depth, max_send_sge, max_inline;
	uint32_t recv_depth, max_recv_sge; /* the depth is 0 with an SRQ */
};

struct qp_attr {
	enum xroce_qp_state state, cur_state;
	struct path path;
	uint32_t mtu; /* bytes */
	uint32_t access, qkey, dest_qpn;
	uint32_t sq_psn, rq_psn;
	uint8_t max_rd_atomic, max_dest_rd_atomic;
	uint8_t min_rnr_timer, timeout, retry_cnt, rnr_retry;
	bool notify_drained;
};

/*
 * The sending half. PSNs are 64 bits wide here and wrap only on the wire.
 *
 *	head <= next <= begun <= tail		requests: oldest, to send now, never touched, free
 *	unacked <= psn <= max_psn <= tail_psn	likewise for packets
 *
 * Going back after a loss or an RNR NAK sets next to head and psn to unacked.
 */
struct requester {
	struct list node;
	uint32_t head, next, begun, tail;
	uint64_t unacked, psn, max_psn, tail_psn;
	uint32_t receives_posted; /* requests fetched that use up a receive */
	uint32_t reads_in_flight; /* READ and atomic requests between unacked and psn */
	bool draining;

	struct window window;
	uint32_t charged; /* against the engine's budget and the peer's window */
	struct list charged_node;
	uint32_t since_ack_req;
	bool has_credits;
	uint32_t credit_limit; /* on receives_before */

	uint8_t retries, rnr_retries; /* left */
	bool after_rnr;		      /* what is being resent was refused, not lost */
	bool cautious;		      /* one packet at a time until something is acknowledged */
	bool recovering;	      /* gone back for a missing response; later ones are stale */
	bool gave_up;		      /* the retries ran out */
	uint64_t progress_at;	      /* since when unacked has been waiting */
	uint64_t rnr_until, ack_deadline, probe_deadline;
	uint64_t timers_started;
	bool probe_due;
	uint8_t probe_backoff;
	uint8_t probes_sent, stale_rnr_naks; /* for the oldest packet */
	uint64_t last_probe, lossy_until;
	struct rtt rtt;
	uint64_t resent_below;	      /* earlier PSNs may have been sent twice */
	uint64_t timed_psn, timed_at; /* timed_at is NEVER when no packet is being timed */

	struct dma_stream stream;
};

/* A READ or atomic request, kept so that it can be answered again. */
struct read_resource {
	uint8_t opcode;
	bool answered; /* once, in full */
	bool first;    /* the next packet starts a response */
	uint32_t psn, packets, msn;
	/* What is left to send. */
	uint32_t next_psn, packets_left, bytes_left, rkey;
	union {
		uint64_t va;
		uint64_t original;
	};
};

/* The receiving half. */
struct responder {
	struct list node;
	uint64_t first_stray_at;
	uint64_t dry_since; /* when a message first found no receive; 0 once one has */
	uint32_t expected_psn, msn;
	uint32_t stray_psn; /* the last one that was not expected */
	bool established;
	bool nak_sent; /* and so silent until expected_psn arrives */

	/* The message in progress. */
	uint32_t kind; /* XROCE_IS_SEND, XROCE_IS_WRITE or 0 */
	uint32_t received;
	uint64_t va;
	uint32_t rkey, dma_len;
	bool has_wqe;
	struct dma_stream stream;

	/* One ACK or NAK waits behind any responses, which go out in PSN order. */
	bool reply_due, cnp_due;
	uint8_t reply_syndrome;
	uint32_t reply_psn, acked_psn;
	uint64_t reply_at; /* an ACK is held back until then */
	uint64_t last_message, last_cnp;
	int8_t interactive; /* above 0: this QP tends to answer a message at once */

	uint32_t resource_count; /* ever used */
	uint32_t responses_due;

	/* A request was refused. The QP fails once the NAK has gone, and keeps it to repeat. */
	bool failing;
	enum ibv_wc_status recv_status;
};

struct qp_counters {
	XROCE_QP_COUNTERS(XROCE_COUNTER_FIELD)
};

struct qp {
	struct qp_config config;
	struct qp_attr attr;
	struct requester req;
	struct responder resp;
	struct rate rate;
	struct peer *peer; /* on RC, from RTR on */
	struct timer timer;
	struct list parked;
	const char *abort_reason; /* if set, the QP fails on its next turn */

	void *send_wqes;
	uint32_t send_slots, send_wqe_size;
	struct recv_wqe *recv_wqe;
	struct read_resource *resources;
	uint32_t resource_slots;

	struct qp_counters counters;
	uint64_t last_heard;	   /* when a packet last arrived, or 0 */
	char failure[QP_TEXT_LEN]; /* what first put the QP in error */
	char remark[QP_TEXT_LEN];  /* the latest trouble that did not */
	uint64_t remarked_at;	   /* 0 if the QP has since moved on to another working state */
	struct trace trace;
};

/* Returns 0 or -ENOMEM. */
int qp_init(struct qp *qp, const struct qp_config *config);
void qp_destroy(struct qp *qp);

/* mask is an enum ibv_qp_attr_mask. Returns 0, or explains and returns -errno, changing nothing. */
int qp_modify(struct qp *qp, const struct qp_attr *attr, uint32_t mask);
/* Only the checks. */
int qp_check_modify(struct qp *qp, const struct qp_attr *attr, uint32_t mask);
/* Explain a modification that is refused for a reason the transport cannot see; returns error. */
int qp_refuse_modify(struct qp *qp, enum xroce_qp_state to, int error, const char *fmt, ...)
	__printf(4, 5);

/* Requests were posted. */
void qp_doorbell(struct qp *qp);
void qp_receive(struct qp *qp, const struct frame *frame);

/* Fail for a reason outside the transport, with IBV_EVENT_QP_FATAL. reason is a constant. */
void qp_abort(struct qp *qp, const char *reason);

/* Log trouble, and keep the words for whoever asks later. */
void qp_remark(struct qp *qp, const char *fmt, ...) __printf(2, 3);

static inline uint32_t qp_number(const struct qp *qp)
{
	return qp->config.keys.qpn;
}

static inline void qp_trace(struct qp *qp, enum trace_type type, uint8_t code, uint32_t a,
			    uint64_t b)
{
	struct engine *engine = qp->config.engine;
	struct trace_event event = { engine->now, type, code, a, b };

	qp->trace.seen++;
	if (!qp->trace.frozen)
		qp->trace.events[qp->trace.count++ % TRACE_HISTORY] = event;
	if (engine->trace)
		engine->trace(engine, qp, &event);
}

#endif

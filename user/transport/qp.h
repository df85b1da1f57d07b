/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A queue pair: its attributes, the state of its two halves, and what its consumer may call. */
#ifndef XROCE_TRANSPORT_QP_H
#define XROCE_TRANSPORT_QP_H

#include <rdma/ib_user_verbs.h>

#include "transport/congestion/congestion.h"
#include "transport/engine.h"
#include "transport/key.h"
#include "transport/requester/state.h"
#include "transport/responder/state.h"
#include "transport/soft_roce.h"
#include "transport/trace.h"

/* The longest that a responder holds the ACK of a lone packet, and a requester allows for it. */
#define ACK_DELAY (500 * USEC)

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
	/* For the log: why the QP is about to fail, and trouble that does not fail it. */
	void (*failed)(struct qp *qp, const char *reason);
	void (*remarked)(struct qp *qp, const char *remark);
	/* The path and the MTU for a UD send, or NULL if the QP may not use that handle. */
	const struct path *(*find_ah)(struct qp *qp, uint32_t ah, uint32_t *mtu);
	/* If set: store a region's bytes durably, or return -errno. Sleeps like a memory access. */
	int (*persist)(struct qp *qp, const struct key *region);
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

struct qp_counters {
	XROCE_QP_COUNTERS(XROCE_COUNTER_FIELD)
};

struct qp {
	struct qp_config config;
	struct qp_attr attr;
	struct requester req;
	struct responder resp;
	struct congestion cc;
	struct timer timer;
	struct list parked;
	const char *abort_reason;	    /* if set, the QP fails on its next turn */
	enum ibv_wc_status injected_status; /* if set, of the next request that is flushed */

	void *send_wqes;
	uint32_t send_slots, send_wqe_size;
	struct recv_wqe *recv_wqe;
	struct read_resource *resources;
	uint32_t resource_slots;

	struct qp_counters counters;
	uint64_t last_heard; /* when a packet last arrived, or 0 */
	enum peer_migreq peer_migreq;
	/* Never NULL. Most QPs have neither, so they are allocated. */
	const char *failure;  /* what first put the QP in error */
	const char *remark;   /* the latest trouble that did not */
	uint64_t remarked_at; /* 0 if the QP has since moved on to another working state */
	struct trace trace;
};

/* Returns 0 or -ENOMEM. */
int qp_init(struct qp *qp, const struct qp_config *config);
/* Before qp_destroy(), for a caller that reads its final counters and its failure. */
void qp_stop(struct qp *qp);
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
/* Returns true if it was an RC request that came in sequence, and has been executed. */
bool qp_receive(struct qp *qp, const struct frame *frame);

/* Fail for a reason outside the transport, with IBV_EVENT_QP_FATAL. reason is a constant. */
void qp_abort(struct qp *qp, const char *reason);

/* Report trouble to qp_ops.remarked, and keep the text for diagnosis. */
void qp_remark(struct qp *qp, const char *fmt, ...) __printf(2, 3);
/* Keep the reason for a failure that has been reported elsewhere, unless there is one already. */
void qp_note_failure(struct qp *qp, const char *reason);

static inline uint32_t qp_number(const struct qp *qp)
{
	return qp->config.keys.qpn;
}

static inline uint64_t qp_now(const struct qp *qp)
{
	return qp->config.engine->now;
}

static inline struct dma *qp_dma(const struct qp *qp)
{
	return qp->config.engine->dma;
}

/* The status for one request that is being flushed. */
static inline enum ibv_wc_status qp_take_flush_status(struct qp *qp)
{
	enum ibv_wc_status status = qp->injected_status ?: IBV_WC_WR_FLUSH_ERR;

	qp->injected_status = IBV_WC_SUCCESS;
	return status;
}

static inline bool qp_can_send(const struct qp *qp)
{
	return qp->attr.state == XROCE_QPS_RTS || qp->attr.state == XROCE_QPS_SQD;
}

static inline void qp_trace(struct qp *qp, enum xroce_trace_type type, uint8_t code, uint32_t a,
			    uint64_t b)
{
	struct engine *engine = qp->config.engine;

	qp->trace.seen++;
	/* One event for both uses would go through the stack, and take three times as long. */
	if (!qp->trace.frozen)
		qp->trace.events[qp->trace.count++ % TRACE_HISTORY] =
			(struct trace_event){ engine->now, type, code, a, b };
	if (engine->trace)
		engine->trace(engine, qp, &(struct trace_event){ engine->now, type, code, a, b });
}

#endif

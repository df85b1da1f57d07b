/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a QP records for its consumer: failures, completions and traced packets. */
#ifndef XROCE_TRANSPORT_REPORT_H
#define XROCE_TRANSPORT_REPORT_H

#include "transport/qp.h"

/* Record why the QP is about to fail. Only the first reason is kept. */
void qp_explain(struct qp *qp, const char *fmt, ...) __printf(2, 3);
/* Clear, and free, the failure and the remark. */
void qp_forget_trouble(struct qp *qp);
/* If the completion was not delivered, the CQ has overrun and the QP fails on its next turn. */
void qp_count_completion(struct qp *qp, enum xroce_trace_type type, const struct ib_uverbs_wc *wc,
			 bool delivered);

/* The end of an explanation for a refused R_Key: a cause that is known for that access, or "". */
const char *known_cause_of_bad_rkey(uint32_t rkey, uint64_t va, uint32_t len);

static inline void qp_trace_packet(struct qp *qp, enum xroce_trace_type type,
				   const struct packet *pkt)
{
	qp_trace(qp, type, pkt->opcode, pkt->psn | (pkt->ack_req ? XROCE_TRACE_ACK_REQ : 0),
		 pkt->len | (uint64_t)pkt->syndrome << XROCE_TRACE_SYNDROME_SHIFT);
}

#endif

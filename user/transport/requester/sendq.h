/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The send queue: fetching and checking requests, local operations, and completing in order. */
#ifndef XROCE_TRANSPORT_REQUESTER_SENDQ_H
#define XROCE_TRANSPORT_REQUESTER_SENDQ_H

#include "transport/qp.h"

static inline struct send_wqe *sq_at(const struct qp *qp, uint32_t index)
{
	return (void *)((char *)qp->send_wqes +
			(size_t)(index & (qp->send_slots - 1)) * qp->send_wqe_size);
}

/* Copy in and check newly posted requests. */
void sq_fetch(struct qp *qp);
/* The request to send next, after running any local ones before it; NULL if there is none yet. */
struct send_wqe *sq_next(struct qp *qp);
/* Move past the packets just sent from that request. */
void sq_advance(struct qp *qp, const struct send_wqe *wqe, uint32_t packets);
/* Complete finished requests. If the oldest one has failed, the requester enters REQ_ERROR. */
void sq_retire(struct qp *qp);
void sq_flush(struct qp *qp);
/* Mark a request to complete with this error, and record why. */
void wqe_fail(struct qp *qp, struct send_wqe *wqe, enum ibv_wc_status status, const char *fmt, ...)
	__printf(4, 5);

#endif

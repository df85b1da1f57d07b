/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Changes of a QP's state, for the engine and qp_modify(). The requester and the responder never
 * make one: they record that they have failed, and their caller acts on it.
 */
#ifndef XROCE_TRANSPORT_LIFECYCLE_H
#define XROCE_TRANSPORT_LIFECYCLE_H

#include "transport/qp.h"

void qp_set_state(struct qp *qp, enum xroce_qp_state state);

/* After any call that may end in REQ_ERROR. In SQE, a UC or UD QP can still receive. */
static inline void qp_check_requester(struct qp *qp)
{
	if (requester_has_failed(&qp->req))
		qp_set_state(qp, qp->config.service == XROCE_SERVICE_RC ? XROCE_QPS_ERR
									: XROCE_QPS_SQE);
}

/* After a responder's turn. */
static inline void qp_check_responder(struct qp *qp)
{
	if (responder_has_failed(&qp->resp))
		qp_set_state(qp, XROCE_QPS_ERR);
}

/* The QP's memory is no longer suspended: schedule whatever it was kept from doing. */
void qp_unpark(struct qp *qp);

#endif

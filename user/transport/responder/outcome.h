/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The result of executing a request, and the reason recorded when it is refused. */
#ifndef XROCE_TRANSPORT_RESPONDER_OUTCOME_H
#define XROCE_TRANSPORT_RESPONDER_OUTCOME_H

#include "transport/qp.h"

/* What became of a request. The last three are also the codes of the NAKs that report them. */
enum outcome {
	OUTCOME_DONE = -2,
	OUTCOME_NOT_READY = -1,
	OUTCOME_INVALID = XROCE_NAK_INVALID_REQUEST,
	OUTCOME_ACCESS = XROCE_NAK_REMOTE_ACCESS,
	OUTCOME_FAULT = XROCE_NAK_REMOTE_OPERATION,
};

/* Record the reason, and return outcome. UC and UD drop the message, and RC fails. */
enum outcome refuse(struct qp *qp, enum outcome outcome, const char *fmt, ...) __printf(3, 4);
/* Refuse because registered memory could not be reached. */
enum outcome refuse_unmapped(struct qp *qp);

#endif

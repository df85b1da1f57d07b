// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/responder/outcome.h"

#include <stdarg.h>
#include <stdio.h>

#include "transport/report.h"

enum outcome refuse(struct qp *qp, enum outcome outcome, const char *fmt, ...)
{
	char why[QP_TEXT_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(why, sizeof(why), fmt, args);
	va_end(args);
	if (qp->config.service == XROCE_SERVICE_RC || responder_has_bad_receive(&qp->resp))
		qp_explain(qp, "%s", why);
	else
		qp_remark(qp, "%s", why);
	return outcome;
}

enum outcome refuse_unmapped(struct qp *qp)
{
	if (qp->resp.kind == XROCE_IS_SEND || qp->config.service == XROCE_SERVICE_UD)
		qp->resp.recv_status = IBV_WC_LOC_PROT_ERR;
	return refuse(qp, OUTCOME_FAULT,
		      "the peer reached for memory that is registered, but unmapped or protected");
}

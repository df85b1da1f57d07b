// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "transport/turn.h"

void qp_explain(struct qp *qp, const char *fmt, ...)
{
	va_list args;

	if (qp->failure[0])
		return;
	va_start(args, fmt);
	vsnprintf(qp->failure, sizeof(qp->failure), fmt, args);
	va_end(args);
	qp->config.ops->failed(qp, qp->failure);
}

void qp_remark(struct qp *qp, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(qp->remark, sizeof(qp->remark), fmt, args);
	va_end(args);
	qp->remarked_at = qp_now(qp);
	qp->config.ops->remarked(qp, qp->remark);
}

void qp_count_completion(struct qp *qp, enum xroce_trace_type type, const struct ib_uverbs_wc *wc,
			 bool delivered)
{
	qp_trace(qp, type, wc->status, wc->byte_len, wc->wr_id);
	qp->counters.completions += delivered;
	qp->counters.completion_errors += delivered && wc->status != IBV_WC_SUCCESS;
	if (delivered || qp->attr.state == XROCE_QPS_ERR)
		return;
	/* Callers are in the middle of a packet or a request, so the QP fails on its next turn. */
	qp->abort_reason = "its completion queue overran; poll it more often, or create it larger";
	requester_schedule(qp);
}

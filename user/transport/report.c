// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "transport/turn.h"

static const char no_text[] = "", no_memory[] = "xroced had no memory to keep the reason";

static void set_text(const char **field, const char *text)
{
	if (*field != no_text && *field != no_memory)
		free((char *)*field);
	*field = !text[0] ? no_text : strdup(text) ?: no_memory;
}

void qp_forget_trouble(struct qp *qp)
{
	set_text(&qp->failure, "");
	set_text(&qp->remark, "");
}

void qp_note_failure(struct qp *qp, const char *reason)
{
	if (!qp->failure[0])
		set_text(&qp->failure, reason);
}

void qp_explain(struct qp *qp, const char *fmt, ...)
{
	char text[QP_TEXT_LEN];
	va_list args;

	if (qp->failure[0])
		return;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	set_text(&qp->failure, text);
	qp->config.ops->failed(qp, text);
}

void qp_remark(struct qp *qp, const char *fmt, ...)
{
	char text[QP_TEXT_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	set_text(&qp->remark, text);
	qp->remarked_at = qp_now(qp);
	qp->config.ops->remarked(qp, text);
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

/* UCX 1.22 fences one-sided operations with a READ through a key that only mlx5 devices have. */
const char *known_cause_of_bad_rkey(uint32_t rkey, uint64_t va, uint32_t len)
{
	return rkey == 0xff && !va && len == 8
		       ? "; UCX sends this as a fence: set UCX_FENCE_MODE=weak"
		       : "";
}

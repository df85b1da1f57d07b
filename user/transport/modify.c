// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The QP state machine as a consumer drives it: which attributes each transition takes. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "transport/lifecycle.h"
#include "transport/report.h"
#include "transport/requester/recovery.h"
#include "transport/requester/segment.h"
#include "transport/requester/sendq.h"
#include "transport/responder/reply.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRY_COUNT 7

/* The attributes that a service has at all. The table below is written for all three at once. */
#define ATTRS_ANY                                                                           \
	(IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY | IBV_QP_PKEY_INDEX | \
	 IBV_QP_PORT | IBV_QP_SQ_PSN)
#define ATTRS_UD (ATTRS_ANY | IBV_QP_QKEY)
#define ATTRS_UC                                                                           \
	(ATTRS_ANY | IBV_QP_ACCESS_FLAGS | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | \
	 IBV_QP_RQ_PSN | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)
#define ATTRS_RETRY	(IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define ATTRS_RESPONDER (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define ATTRS_RC	(ATTRS_UC | ATTRS_RETRY | ATTRS_RESPONDER)

#define ATTRS_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS)
#define ATTRS_LIVE                                                                \
	(IBV_QP_CUR_STATE | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH | \
	 IBV_QP_PATH_MIG_STATE | IBV_QP_MIN_RNR_TIMER)

struct transition {
	enum xroce_qp_state from, to;
	uint32_t required, optional;
};

/* Besides these, any state may go to RESET or to ERR, with no attributes. */
static const struct transition transitions[] = {
	{ XROCE_QPS_RESET, XROCE_QPS_INIT, ATTRS_INIT, 0 },
	{ XROCE_QPS_INIT, XROCE_QPS_INIT, 0, ATTRS_INIT },
	{ XROCE_QPS_INIT, XROCE_QPS_RTR,
	  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | ATTRS_RESPONDER,
	  (ATTRS_INIT & ~IBV_QP_PORT) | IBV_QP_ALT_PATH },
	{ XROCE_QPS_RTR, XROCE_QPS_RTS, IBV_QP_SQ_PSN | ATTRS_RETRY, ATTRS_LIVE },
	{ XROCE_QPS_RTS, XROCE_QPS_RTS, 0, ATTRS_LIVE },
	{ XROCE_QPS_RTS, XROCE_QPS_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY },
	{ XROCE_QPS_SQD, XROCE_QPS_SQD, 0,
	  ATTRS_LIVE | ATTRS_RETRY | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		  IBV_QP_AV },
	{ XROCE_QPS_SQD, XROCE_QPS_RTS, 0, ATTRS_LIVE },
	{ XROCE_QPS_SQE, XROCE_QPS_RTS, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS },
};

/* The lowest bit of mask. */
static const char *attribute_name(uint32_t mask)
{
	static const char *const names[] = {
		"STATE",
		"CUR_STATE",
		"EN_SQD_ASYNC_NOTIFY",
		"ACCESS_FLAGS",
		"PKEY_INDEX",
		"PORT",
		"QKEY",
		"AV",
		"PATH_MTU",
		"TIMEOUT",
		"RETRY_CNT",
		"RNR_RETRY",
		"RQ_PSN",
		"MAX_QP_RD_ATOMIC",
		"ALT_PATH",
		"MIN_RNR_TIMER",
		"SQ_PSN",
		"MAX_DEST_RD_ATOMIC",
		"PATH_MIG_STATE",
		"CAP",
		"DEST_QPN",
	};
	size_t bit = __builtin_ctz(mask);

	return bit < ARRAY_SIZE(names) ? names[bit] : "(unknown)";
}

int qp_refuse_modify(struct qp *qp, enum xroce_qp_state to, int error, const char *fmt, ...)
{
	char why[QP_TEXT_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(why, sizeof(why), fmt, args);
	va_end(args);
	qp_remark(qp, "cannot go from %s to %s: %s", qp_state_name(qp->attr.state),
		  qp_state_name(to), why);
	return error;
}

static int check_mask(struct qp *qp, enum xroce_qp_state to, uint32_t mask)
{
	enum xroce_service service = qp->config.service;
	uint32_t known = service == XROCE_SERVICE_RC   ? ATTRS_RC
			 : service == XROCE_SERVICE_UC ? ATTRS_UC
						       : ATTRS_UD;
	static const struct transition plain;
	const struct transition *found =
		to == XROCE_QPS_RESET || to == XROCE_QPS_ERR ? &plain : NULL;
	uint32_t missing, extra;

	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++)
		if (transitions[i].from == qp->attr.state && transitions[i].to == to)
			found = &transitions[i];
	if (!found)
		return qp_refuse_modify(qp, to, -EINVAL,
					"IBV_QP_STATE: there is no such transition");

	missing = found->required & known & ~mask;
	extra = mask & ~((found->required | found->optional | IBV_QP_STATE) & known);
	if (missing)
		return qp_refuse_modify(qp, to, -EINVAL, "IBV_QP_%s is required",
					attribute_name(missing));
	if (extra)
		return qp_refuse_modify(qp, to, -EINVAL, "IBV_QP_%s is not allowed on %s here",
					attribute_name(extra), service_name(service));
	if (mask & IBV_QP_ALT_PATH)
		return qp_refuse_modify(qp, to, -EOPNOTSUPP,
					"IBV_QP_ALT_PATH: path migration is not supported");
	return 0;
}

/* The attributes whose values are out of range. */
static uint32_t bad_values(const struct qp *qp, const struct qp_attr *attr)
{
	bool mtu_ok =
		attr->mtu >= 256 && attr->mtu <= XROCE_MAX_MTU && !(attr->mtu & (attr->mtu - 1));

	return (attr->cur_state != qp->attr.state ? IBV_QP_CUR_STATE : 0) |
	       (!mtu_ok ? IBV_QP_PATH_MTU : 0) |
	       (attr->dest_qpn > XROCE_MASK_24 ? IBV_QP_DEST_QPN : 0) |
	       (attr->timeout > MAX_TIMER_CODE ? IBV_QP_TIMEOUT : 0) |
	       (attr->min_rnr_timer > MAX_TIMER_CODE ? IBV_QP_MIN_RNR_TIMER : 0) |
	       (attr->retry_cnt > MAX_RETRY_COUNT ? IBV_QP_RETRY_CNT : 0) |
	       (attr->rnr_retry > MAX_RETRY_COUNT ? IBV_QP_RNR_RETRY : 0) |
	       (attr->max_rd_atomic > MAX_RD_ATOMIC ? IBV_QP_MAX_QP_RD_ATOMIC : 0) |
	       (attr->max_dest_rd_atomic > MAX_RD_ATOMIC ? IBV_QP_MAX_DEST_RD_ATOMIC : 0);
}

int qp_check_modify(struct qp *qp, const struct qp_attr *attr, uint32_t mask)
{
	enum xroce_qp_state to = mask & IBV_QP_STATE ? attr->state : qp->attr.state;
	uint32_t bad = bad_values(qp, attr) & mask;
	int err = check_mask(qp, to, mask);

	if (err)
		return err;
	if (bad)
		return qp_refuse_modify(qp, to, -EINVAL, "IBV_QP_%s has an invalid value",
					attribute_name(bad));
	if (qp->req.draining && to == XROCE_QPS_SQD)
		return qp_refuse_modify(qp, to, -EINVAL,
					"IBV_QP_STATE: the send queue is still draining");
	return 0;
}

/* The ring only grows, and keeps its entries: a peer may still be asking for them. */
static int reserve_resources(struct qp *qp, uint32_t count)
{
	uint32_t slots = roundup_pow2(count);
	struct read_resource *resources;

	if (slots <= qp->resource_slots)
		return 0;
	resources = calloc(slots, sizeof(*resources));
	if (!resources)
		return -ENOMEM;
	for (uint32_t i = resource_oldest(qp); i != qp->resp.resource_count; i++)
		resources[i & (slots - 1)] = *resource_at(qp, i);
	free(qp->resources);
	qp->resources = resources;
	qp->resource_slots = slots;
	return 0;
}

/* The send queue is empty or drained, so nothing is in flight to the old one. */
static int set_peer(struct qp *qp, const union xroce_gid *gid)
{
	struct peer *peer = peer_get(qp->config.engine, gid);

	if (!peer)
		return -ENOMEM;
	list_remove(&qp->req.node);
	congestion_set_peer(&qp->cc, peer);
	return 0;
}

static void set_path(struct qp *qp, const struct path *path)
{
	struct flow *flow = &qp->attr.path.flow;

	qp->attr.path = *path;
	flow->src_port = flow_source_port(flow->flow_label, qp_number(qp), qp->attr.dest_qpn);
	flow->traffic_class = (flow->traffic_class & ~ECN_MASK) | ECN_ECT0;
}

static void apply(struct qp *qp, const struct qp_attr *attr, uint32_t mask)
{
	struct requester *req = &qp->req;

#define TAKE(flag, field) (qp->attr.field = mask & (flag) ? attr->field : qp->attr.field)
	TAKE(IBV_QP_ACCESS_FLAGS, access);
	TAKE(IBV_QP_QKEY, qkey);
	TAKE(IBV_QP_PATH_MTU, mtu);
	TAKE(IBV_QP_DEST_QPN, dest_qpn);
	TAKE(IBV_QP_TIMEOUT, timeout);
	TAKE(IBV_QP_RETRY_CNT, retry_cnt);
	TAKE(IBV_QP_RNR_RETRY, rnr_retry);
	TAKE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
	TAKE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	TAKE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
#undef TAKE
	if (mask & IBV_QP_AV)
		set_path(qp, &attr->path);
	if (mask & IBV_QP_RQ_PSN)
		qp->resp.expected_psn = qp->attr.rq_psn = attr->rq_psn & XROCE_MASK_24;
	if (mask & IBV_QP_SQ_PSN) {
		qp->attr.sq_psn = attr->sq_psn & XROCE_MASK_24;
		req->unacked = req->psn = req->max_psn = req->tail_psn = qp->attr.sq_psn;
		req->read_packets = segment_read_packets(qp);
	}
	if (mask & ATTRS_RETRY)
		recovery_start(qp);
}

int qp_modify(struct qp *qp, const struct qp_attr *attr, uint32_t mask)
{
	enum xroce_qp_state from = qp->attr.state, to = mask & IBV_QP_STATE ? attr->state : from;
	int err = qp_check_modify(qp, attr, mask);

	if (!err && mask & IBV_QP_MAX_DEST_RD_ATOMIC)
		err = reserve_resources(qp, attr->max_dest_rd_atomic);
	if (!err && mask & IBV_QP_AV && qp->config.service == XROCE_SERVICE_RC)
		err = set_peer(qp, &attr->path.flow.dgid);
	if (err)
		return err;

	apply(qp, attr, mask);
	if (to == XROCE_QPS_RESET && qp->resources)
		memset(qp->resources, 0, qp->resource_slots * sizeof(*qp->resources));
	if (from == XROCE_QPS_SQE)
		sq_flush(qp); /* what was posted in SQE is not to be sent now */
	if (to != from) {
		qp->req.draining = to == XROCE_QPS_SQD;
		qp->attr.notify_drained = mask & IBV_QP_EN_SQD_ASYNC_NOTIFY && attr->notify_drained;
	}
	if (to != from && to != XROCE_QPS_ERR)
		qp_forget_trouble(qp);
	qp_set_state(qp, to);
	if (qp_can_send(qp)) {
		sq_retire(qp);
		qp_check_requester(qp);
		qp_doorbell(qp);
	}
	return 0;
}

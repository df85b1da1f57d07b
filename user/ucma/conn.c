// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/conn.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>

#include "base/log.h"
#include "core/qp_table.h"
#include "ucma/event.h"
#include "ucma/explain.h"
#include "ucma/id.h"
#include "ucma/mad.h"
#include "ucma/query.h"

static void fill_conn_param(struct rdma_ucm_conn_param *conn, const struct cm_param *param)
{
	conn->qp_num = param->qpn;
	conn->srq = param->srq;
	conn->responder_resources = param->responder_resources;
	conn->initiator_depth = param->initiator_depth;
	conn->flow_control = param->flow_control;
	conn->retry_count = param->retry_count;
	conn->rnr_retry_count = param->rnr_retry_count;
	conn->private_data_len = param->private_len;
	if (param->private_len)
		memcpy(conn->private_data, param->private_data, param->private_len);
}

static void fill_ud_param(struct rdma_ucm_ud_param *ud, const struct cm_param *param)
{
	ud->qp_num = param->qpn;
	ud->qkey = param->qkey;
	ud->private_data_len = param->private_len;
	if (param->private_len)
		memcpy(ud->private_data, param->private_data, param->private_len);
}

static struct ucma_event *queue(struct ucma_id *id, const struct cm_event *from)
{
	struct ucma_event *event = ucma_queue_event(id, from->type, from->status);

	if (!event)
		return NULL;
	if (id->cm->space == CM_PS_TCP)
		fill_conn_param(&event->resp.param.conn, &from->param);
	else
		fill_ud_param(&event->resp.param.ud, &from->param);
	event->resp.ece.vendor_id = from->param.vendor_id;
	event->resp.ece.attr_mod = from->param.vendor_options;
	return event;
}

void *ucma_on_request(struct cm_id *listener, struct cm_id *cm_id, const struct cm_event *request)
{
	struct ucma_id *parent = listener->owner, *id = ucma_new_id(parent->channel);
	struct ucma *ucma = parent->channel->ucma;
	struct ucma_event *event;

	if (!id)
		return NULL;
	event = queue(parent, request);
	if (!event) {
		ucma_free_id(id);
		return NULL;
	}
	event->child = id;
	event->resp.id = id->handle;
	id->cm = cm_id;
	cm_id->uid = listener->uid;
	id->unclaimed = true;
	id->family = gid_is_ipv4(&cm_id->local.ip) ? AF_INET : AF_INET6;
	id->port = &ucma->host->net->ports[cm_id->path.device];
	id->stage = UCMA_ROUTE_RESOLVED;
	return id;
}

static void explain(struct ucma_id *id, const struct cm_event *event)
{
	const struct cm_id *cm = id->cm;
	char why[128];

	if (event->type == CM_EVENT_REJECTED)
		snprintf(why, sizeof(why), "was rejected: %s (reason %d)",
			 cm_reject_text(event->status), event->status);
	else if (event->status > 0)
		snprintf(why, sizeof(why), "was rejected: %s (SIDR status %d)",
			 cm_sidr_status_text(event->status), event->status);
	else
		snprintf(why, sizeof(why), "timed out: the peer did not answer the %s",
			 event->type == CM_EVENT_DISCONNECTED ? "disconnect request"
			 : cm->passive			      ? "reply to its request"
							      : "request");
	log_limited("rdma_cm: process %d: the connection with %s port %u %s", ucma_client(id)->pid,
		    gid_format(&cm->remote.ip).text, cm->remote.port, why);
	ucma_explain(ucma_client(id), cm->qp.qpn, "the connection with %s port %u %s",
		     gid_format(&cm->remote.ip).text, cm->remote.port, why);
}

void ucma_on_event(struct cm_id *cm_id, const struct cm_event *from)
{
	struct ucma_id *id = cm_id->owner;
	struct ucma_event *event;

	if (from->status || from->type == CM_EVENT_REJECTED)
		explain(id, from);
	/* The library could not tell whose event it is. Accepting will fail instead. */
	if (!id->uid)
		return;
	event = queue(id, from);
	if (event && cm_id->space == CM_PS_UDP && from->type == CM_EVENT_ESTABLISHED) {
		event->resp.status =
			ucma_fill_ah(&event->resp.param.ud.ah_attr, id->port, &cm_id->path);
		if (event->resp.status)
			event->resp.event = CM_EVENT_ADDR_ERROR;
	}
}

static struct cm_param parse_param(const struct rdma_ucm_conn_param *conn,
				   const struct rdma_ucm_ece *ece)
{
	return (struct cm_param){
		.qpn = conn->qp_num & XROCE_MASK_24,
		.qkey = conn->qkey,
		.vendor_id = ece->vendor_id,
		.vendor_options = ece->attr_mod,
		.responder_resources = conn->responder_resources,
		.initiator_depth = conn->initiator_depth,
		.flow_control = conn->flow_control,
		.retry_count = conn->retry_count,
		.rnr_retry_count = conn->rnr_retry_count,
		.srq = conn->srq,
		.private_data = conn->private_data,
		.private_len = conn->private_data_len,
	};
}

/* Offering another user's QP number would make the peer end that user's connection as stale. */
static int check_qpn(const struct ucma_id *id, uint32_t qpn)
{
	const struct client *client = ucma_client(id);
	const struct qp_entry *qp = qp_table_find(client->host, qpn);

	if (id->cm->space != CM_PS_TCP || client->is_root ||
	    (qp ? qp->client->uid == client->uid : !cm_qpn_is_another_users(id->cm, qpn)))
		return 0;
	log_limited("rdma_cm: process %d cannot connect QP %u, which is another user's",
		    client->pid, qpn);
	return -EACCES;
}

int ucma_connect(struct ucma_call *call)
{
	const struct rdma_ucm_connect *in = &call->in.connect;
	struct cm_param param = parse_param(&in->conn_param, &in->ece);

	if (!in->conn_param.valid || call->id->stage != UCMA_ROUTE_RESOLVED)
		return -EINVAL;
	return check_qpn(call->id, param.qpn) ?: cm_connect(call->id->cm, &param);
}

int ucma_accept(struct ucma_call *call)
{
	const struct rdma_ucm_accept *in = &call->in.accept;
	struct cm_param param = parse_param(&in->conn_param, &in->ece);
	struct ucma_id *id = call->id;
	int err;

	/* This is how the active side asks for the RTU. */
	if (!in->conn_param.valid)
		return cm_establish(id->cm);
	err = check_qpn(id, param.qpn);
	if (err)
		return err;
	/* Only now is there a QP in whose trace the request belongs. */
	if (id->cm->state == CM_REQ_RCVD)
		ucma_trace_received(id, param.qpn,
				    id->cm->space == CM_PS_TCP ? CM_REQ : CM_SIDR_REQ, 0);
	err = cm_accept(id->cm, &param);
	if (!err)
		id->uid = in->uid;
	else if (id->cm->state == CM_REQ_RCVD) /* Linux gives no second try. */
		cm_reject(id->cm, CM_REJ_CONSUMER, NULL, 0);
	return err;
}

int ucma_reject(struct ucma_call *call)
{
	const struct rdma_ucm_reject *in = &call->in.reject;
	uint8_t reason = in->reason ? in->reason : CM_REJ_CONSUMER;

	if (reason != CM_REJ_CONSUMER && reason != CM_REJ_VENDOR_OPTION)
		return -EINVAL;
	return cm_reject(call->id->cm, reason, in->private_data, in->private_data_len);
}

int ucma_disconnect(struct ucma_call *call)
{
	const struct ucma_id *id = call->id;

	/* Linux lets a listener that is bound to a device do this, to no effect. */
	return id->cm->state == CM_LISTEN && id->port ? 0 : cm_disconnect(id->cm);
}

int ucma_notify(struct ucma_call *call)
{
	return call->in.notify.event == IBV_EVENT_COMM_EST ? cm_notify(call->id->cm) : -EINVAL;
}

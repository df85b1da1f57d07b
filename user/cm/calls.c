// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What an application does to a connection. */
#include <errno.h>

#include "cm/port.h"
#include "cm/send.h"
#include "cm/table.h"
#include "cm/timeout.h"

#define MAX_RETRY_COUNT 7

static uint32_t random_psn(struct cm *cm)
{
	return cm->ops->random(cm) & XROCE_MASK_24;
}

static int put_private(struct cm_msg *msg, size_t offset, const uint8_t *data, size_t len)
{
	if (len > cm_private_size(msg->kind) - offset)
		return -EINVAL;
	if (len)
		memcpy(msg->private_data + offset, data, len);
	return 0;
}

/* The part that a REQ and a REP have in common. */
static void offer_qp(struct cm_id *id, struct cm_msg *msg, const struct cm_param *param)
{
	msg->guid = id->path.guid;
	msg->qpn = id->qp.qpn;
	msg->psn = id->qp.rq_psn;
	msg->responder_resources = id->qp.responder_resources = param->responder_resources;
	msg->initiator_depth = id->qp.initiator_depth = param->initiator_depth;
	msg->flow_control = !!param->flow_control;
	msg->rnr_retry_count = min(param->rnr_retry_count, MAX_RETRY_COUNT);
	msg->srq = !!param->srq;
	msg->vendor_id = param->vendor_id;
	msg->vendor_options = param->vendor_options;
}

static void fill_req(struct cm_id *id, struct cm_msg *req, const struct cm_param *param)
{
	id->qp.rq_psn = random_psn(id->cm);
	offer_qp(id, req, param);
	req->retry_count = id->qp.retry_count = min(param->retry_count, MAX_RETRY_COUNT);
	req->transport = CM_TRANSPORT_RC;
	req->remote_timeout = req->local_timeout = CM_RESPONSE_TIMEOUT;
	req->max_retries = CM_MAX_RETRIES;
	req->local_lid = req->remote_lid = CM_PERMISSIVE_LID;
	req->local_gid = id->path.sgid;
	req->remote_gid = id->path.dgid;
	req->mtu = id->path.mtu;
	req->flow_label = id->path.flow_label;
	req->traffic_class = id->path.traffic_class;
	req->hop_limit = id->path.hop_limit;
	req->ack_timeout = id->path.ack_timeout;
}

int cm_connect(struct cm_id *id, const struct cm_param *param)
{
	struct cm_ip_header header = { id->local.ip, id->remote.ip, id->local.port };
	struct cm_msg req = {
		.kind = id->space == CM_PS_TCP ? CM_REQ : CM_SIDR_REQ,
		.service_id = cm_service_id(id->space, id->remote.port),
		.pkey = XROCE_PKEY_DEFAULT,
	};

	if (id->state != CM_BOUND ||
	    put_private(&req, CM_IP_HEADER_LEN, param->private_data, param->private_len))
		return -EINVAL;
	cm_ip_header_encode(req.private_data, &header);
	cm_assign_local_id(id);
	cm_start_transaction(id);
	req.local_id = id->local_id;
	req.tid = id->tid;
	cm_set_local_qpn(id, param->qpn & XROCE_MASK_24);
	if (req.kind == CM_REQ)
		fill_req(id, &req, param);
	cm_send_reliably(id, &req, CM_REQ_SENT);
	return 0;
}

int cm_accept(struct cm_id *id, const struct cm_param *param)
{
	struct cm_msg rep = id->space == CM_PS_TCP ? cm_message(id, CM_REP)
						   : cm_sidr_rep_message(id, CM_SIDR_VALID);

	if (id->state != CM_REQ_RCVD ||
	    put_private(&rep, 0, param->private_data, param->private_len))
		return -EINVAL;
	cm_set_local_qpn(id, param->qpn & XROCE_MASK_24);
	if (rep.kind == CM_REP) {
		offer_qp(id, &rep, param);
		rep.ack_delay = CM_ACK_DELAY;
		cm_send_reliably(id, &rep, CM_REP_SENT);
	} else {
		rep.qpn = id->qp.qpn;
		rep.qkey = param->qkey ? param->qkey : CM_UDP_QKEY;
		cm_send(id, &rep, CM_CLOSED);
	}
	return 0;
}

int cm_establish(struct cm_id *id)
{
	struct cm_msg rtu = cm_message(id, CM_RTU);

	if (id->state != CM_REP_RCVD)
		return -EINVAL;
	cm_send(id, &rtu, CM_ESTABLISHED);
	return 0;
}

int cm_reject(struct cm_id *id, enum cm_reject_reason reason, const uint8_t *private_data,
	      size_t private_len)
{
	struct cm_msg rej = cm_rej_message(id, reason);

	if (id->state != CM_REQ_RCVD && id->state != CM_REP_RCVD && id->state != CM_REP_SENT)
		return -EINVAL;
	if (put_private(&rej, 0, private_data, private_len))
		return -EINVAL;
	cm_send(id, &rej, CM_CLOSED);
	return 0;
}

int cm_notify(struct cm_id *id)
{
	if (id->state != CM_REP_SENT)
		return id->state == CM_ESTABLISHED ? -EISCONN : -EINVAL;
	cm_enter(id, CM_ESTABLISHED);
	cm_report(id, CM_EVENT_ESTABLISHED, 0);
	return 0;
}

int cm_disconnect(struct cm_id *id)
{
	struct cm_msg drep = cm_message(id, CM_DREP);

	if (id->state < CM_REQ_SENT)
		return -EINVAL;
	/* In CM_REP_SENT a connection may have carried data, and lack only the RTU. */
	if (id->state == CM_ESTABLISHED || id->state == CM_REP_SENT)
		cm_send_dreq(id);
	else if (id->state == CM_DREQ_RCVD)
		cm_send(id, &drep, CM_TIMEWAIT);
	return 0;
}

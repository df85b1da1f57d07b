// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What each message from the network does. Any may be late, repeated or made up. */
#include "cm/port.h"
#include "cm/send.h"
#include "cm/table.h"
#include "cm/timeout.h"

/* The longest that an MRA can make us wait, beyond the usual: 18 minutes. */
#define MAX_SERVICE_TIMEOUT 28
#define MAX_MTU_CODE	    5

/* Answer without an id. */
static void answer(struct cm *cm, const struct cm_path *path, const struct cm_msg *msg,
		   enum cm_kind kind, uint16_t reason)
{
	struct cm_msg reply = {
		.kind = kind,
		.tid = msg->tid,
		.local_id = msg->remote_id,
		.remote_id = msg->local_id,
		.service_id = msg->service_id,
		.subject = msg->kind == CM_REP ? CM_ABOUT_REP : CM_ABOUT_REQ,
		.reason = reason,
	};

	cm->ops->send(cm, NULL, path, &reply);
}

/* Answer a retransmitted REQ or REP that the application has yet to accept or reject. */
static void send_mra(struct cm_id *id, enum cm_subject subject)
{
	struct cm_msg mra = cm_message(id, CM_MRA);

	mra.subject = subject;
	mra.service_timeout = CM_SERVICE_TIMEOUT;
	cm_send(id, &mra, id->state);
}

static struct cm_event event_from(enum cm_event_type type, const struct cm_msg *msg)
{
	size_t skip = type == CM_EVENT_CONNECT_REQUEST ? CM_IP_HEADER_LEN : 0;

	return (struct cm_event){
		.type = type,
		.status = msg->reason,
		.param = {
			.qpn = msg->qpn,
			.qkey = msg->qkey,
			.vendor_id = msg->vendor_id,
			.vendor_options = msg->vendor_options,
			.responder_resources = msg->initiator_depth,
			.initiator_depth = msg->responder_resources,
			.flow_control = msg->flow_control,
			.retry_count = msg->retry_count,
			.rnr_retry_count = msg->rnr_retry_count,
			.srq = msg->srq,
			.private_data = msg->private_data + skip,
			.private_len = cm_private_size(msg->kind) - skip,
		},
	};
}

static void deliver(struct cm_id *id, enum cm_event_type type, const struct cm_msg *msg)
{
	struct cm_event event = event_from(type, msg);

	cm_deliver(id, &event);
}

/* The part that a REQ and a REP have in common. */
static void take_offer(struct cm_id *id, const struct cm_msg *msg)
{
	cm_learn_peer(id, msg);
	id->qp.sq_psn = msg->psn;
	id->qp.responder_resources = msg->initiator_depth;
	id->qp.initiator_depth = msg->responder_resources;
	id->qp.rnr_retry_count = msg->rnr_retry_count;
}

/* A peer that offers a connected QP has forgotten that connection, so end it (12.9.8.3.1). */
static bool end_stale_connection(struct cm *cm, const struct cm_path *path,
				 const struct cm_msg *msg)
{
	struct cm_id *old = cm_find_remote_qp(cm, path, msg->guid, msg->qpn);

	if (old && old->state == CM_ESTABLISHED)
		cm_send_dreq(old);
	return old;
}

static enum cm_port_space request_space(const struct cm_msg *req)
{
	return req->kind == CM_REQ ? CM_PS_TCP : CM_PS_UDP;
}

/* A request may claim only the addresses it travelled between, or loopback if it never left. */
static bool claim_address(struct cm_addr *addr, const union xroce_gid *claimed,
			  const union xroce_gid *actual, const struct cm_path *path)
{
	addr->ip = *claimed;
	addr->scope = gid_is_link_local(claimed) ? path->ifindex : 0;
	return gid_equal(claimed, actual) ||
	       (cm_ip_is_loopback(claimed) && gid_equal(&path->sgid, &path->dgid));
}

static struct cm_id *match_listener(struct cm *cm, const struct cm_path *path,
				    const struct cm_msg *req, struct cm_addr *local,
				    struct cm_addr *remote)
{
	struct cm_ip_header header;

	if (!cm_ip_header_decode(&header, req->private_data))
		return NULL;
	local->port = req->service_id;
	remote->port = header.src_port;
	if (req->service_id != cm_service_id(request_space(req), local->port) ||
	    !claim_address(local, &header.dst, &path->sgid, path) ||
	    !claim_address(remote, &header.src, &path->dgid, path))
		return NULL;
	return cm_find_listener(cm, request_space(req), local);
}

/* Returns 0 or the reason to reject. */
static uint16_t check_req(struct cm *cm, const struct cm_path *path, const struct cm_msg *req)
{
	if (req->transport != CM_TRANSPORT_RC)
		return CM_REJ_INVALID_TRANSPORT;
	if (!gid_equal(&req->local_gid, &path->dgid) || !gid_equal(&req->remote_gid, &path->sgid))
		return CM_REJ_INVALID_GID;
	/* As in Linux, it may be more than the port carries: short messages still get through. */
	if (!req->mtu || req->mtu > MAX_MTU_CODE)
		return CM_REJ_INVALID_MTU;
	return end_stale_connection(cm, path, req) ? CM_REJ_STALE_CONNECTION : 0;
}

static void start_passive(struct cm_id *id, const struct cm_path *path, const struct cm_msg *req)
{
	id->passive = true;
	id->state = CM_REQ_RCVD;
	id->tid = req->tid;
	id->path = *path;
	cm_assign_local_id(id);
	take_offer(id, req);
	if (req->kind != CM_REQ)
		return;
	id->qp.rq_psn = id->cm->ops->random(id->cm) & XROCE_MASK_24;
	id->qp.retry_count = req->retry_count;
	id->path.mtu = req->mtu;
	id->path.flow_label = req->flow_label;
	id->path.traffic_class = req->traffic_class;
	id->path.ack_timeout = req->ack_timeout;
	if (req->hop_limit)
		id->path.hop_limit = req->hop_limit;
}

static void new_request(struct cm *cm, const struct cm_path *path, const struct cm_msg *req)
{
	struct cm_event event = event_from(CM_EVENT_CONNECT_REQUEST, req);
	struct cm_addr local, remote;
	struct cm_id *id, *listener = match_listener(cm, path, req, &local, &remote);

	if (req->kind == CM_REQ) {
		uint16_t reason = listener ? check_req(cm, path, req) : CM_REJ_INVALID_SERVICE_ID;

		if (reason)
			return answer(cm, path, req, CM_REJ, reason);
	} else if (!listener) {
		return answer(cm, path, req, CM_SIDR_REP, CM_SIDR_UNSUPPORTED);
	}
	/* With a full backlog, drop the request: the peer will retransmit it. */
	id = listener->backlog ? cm_create_id(cm, listener->space, NULL) : NULL;
	if (!id)
		return;
	id->local = local;
	id->remote = remote;
	start_passive(id, path, req);
	id->owner = cm->ops->request(listener, id, &event);
	if (id->owner)
		listener->backlog--;
	else
		cm_free_id(id);
}

static bool has_sent_rej(const struct cm_id *id)
{
	return id->sent.kind == CM_REJ;
}

static void repeated_request(struct cm_id *id, const struct cm_msg *req)
{
	if (id->state == CM_REQ_RCVD) {
		if (req->kind == CM_REQ)
			send_mra(id, CM_ABOUT_REQ);
	} else if (id->state == CM_REP_SENT || has_sent_rej(id) || req->kind == CM_SIDR_REQ) {
		cm_resend(id);
	} else if (id->state >= CM_TIMEWAIT) {
		answer(id->cm, &id->path, req, CM_REJ, CM_REJ_STALE_CONNECTION);
	}
}

static void receive_rep(struct cm_id *id, const struct cm_msg *rep)
{
	if (id->state == CM_REQ_SENT) {
		bool stale = end_stale_connection(id->cm, &id->path, rep);

		take_offer(id, rep);
		cm_enter(id, CM_REP_RCVD);
		if (stale) {
			cm_send_rej(id, CM_REJ_STALE_CONNECTION);
			cm_report(id, CM_EVENT_REJECTED, CM_REJ_STALE_CONNECTION);
		} else {
			deliver(id, CM_EVENT_CONNECT_RESPONSE, rep);
		}
	} else if (id->state == CM_REP_RCVD) {
		send_mra(id, CM_ABOUT_REP);
	} else if (id->state == CM_ESTABLISHED || has_sent_rej(id)) {
		cm_resend(id);
	} else if (id->state >= CM_TIMEWAIT) {
		answer(id->cm, &id->path, rep, CM_REJ, CM_REJ_STALE_CONNECTION);
	}
}

static void receive_rtu(struct cm_id *id)
{
	if (has_sent_rej(id))
		cm_resend(id);
	else
		cm_notify(id);
}

/* Only the first MRA extends the timeout, so that a peer cannot extend it without end. */
static void receive_mra(struct cm_id *id, const struct cm_msg *mra)
{
	if (id->got_mra || id->state != (id->passive ? CM_REP_SENT : CM_REQ_SENT) ||
	    mra->subject != (id->passive ? CM_ABOUT_REP : CM_ABOUT_REQ))
		return;
	id->got_mra = true;
	id->give_up_at += cm_time(min(mra->service_timeout, MAX_SERVICE_TIMEOUT));
}

static void finish_disconnect(struct cm_id *id)
{
	if (id->state != CM_DREQ_SENT)
		return;
	cm_enter(id, CM_TIMEWAIT);
	cm_report(id, CM_EVENT_DISCONNECTED, 0);
}

static void receive_rej(struct cm_id *id, const struct cm_msg *rej)
{
	if (id->state >= CM_DREQ_SENT)
		return finish_disconnect(id);
	cm_enter(id, CM_CLOSED);
	deliver(id, CM_EVENT_REJECTED, rej);
}

static void receive_dreq(struct cm_id *id, const struct cm_msg *dreq)
{
	if (id->state >= CM_TIMEWAIT || id->state == CM_DREQ_SENT) {
		answer(id->cm, &id->path, dreq, CM_DREP, 0);
		return finish_disconnect(id);
	}
	if (dreq->qpn != id->qp.qpn)
		return;
	/* The DREQ has overtaken the REP. */
	if (id->state == CM_REQ_SENT) {
		answer(id->cm, &id->path, dreq, CM_DREP, 0);
		cm_enter(id, CM_CLOSED);
		return cm_report(id, CM_EVENT_REJECTED, CM_REJ_CONSUMER);
	}
	/* If it has overtaken the RTU, establish the connection first. */
	cm_notify(id);
	if (id->state != CM_ESTABLISHED && id->state != CM_REP_RCVD)
		return;
	/* The DREP says that the QP has stopped, so it waits for the application. */
	id->tid = dreq->tid;
	cm_enter(id, CM_DREQ_RCVD);
	cm_report(id, CM_EVENT_DISCONNECTED, 0);
}

static void receive_sidr_rep(struct cm_id *id, const struct cm_msg *rep)
{
	if (id->state != CM_REQ_SENT)
		return;
	cm_enter(id, CM_CLOSED);
	deliver(id, rep->reason == CM_SIDR_VALID ? CM_EVENT_ESTABLISHED : CM_EVENT_UNREACHABLE,
		rep);
}

static struct cm_id *find_id(struct cm *cm, const struct cm_path *path, const struct cm_msg *msg)
{
	struct cm_id *id;

	if (msg->kind == CM_REQ || msg->kind == CM_SIDR_REQ)
		return cm_find_request(cm, path, request_space(msg), msg->local_id);
	/* From a peer that gave up before it had our REP. */
	if (msg->kind == CM_REJ && !msg->remote_id)
		return cm_find_request(cm, path, CM_PS_TCP, msg->local_id);

	id = cm_find_local(cm, path, msg->remote_id);
	if (!id || (id->space == CM_PS_UDP) != (msg->kind == CM_SIDR_REP) ||
	    (id->passive && msg->kind == CM_REP))
		return NULL;
	/* Until the REP we do not know the peer's ID. */
	return id->state == CM_REQ_SENT || id->remote_id == msg->local_id ? id : NULL;
}

static void receive_without_id(struct cm *cm, const struct cm_path *path, const struct cm_msg *msg)
{
	if (msg->kind == CM_REQ || msg->kind == CM_SIDR_REQ)
		new_request(cm, path, msg);
	else if (msg->kind == CM_REP)
		answer(cm, path, msg, CM_REJ, CM_REJ_INVALID_COMM_ID);
	else if (msg->kind == CM_DREQ)
		answer(cm, path, msg, CM_DREP, 0);
}

bool cm_lacks_listener(struct cm *cm, const struct cm_path *path, const uint8_t mad[XROCE_MAD_LEN])
{
	struct cm_addr local, remote;
	struct cm_msg msg;

	return cm_decode(&msg, mad) && msg.kind == CM_REQ && !find_id(cm, path, &msg) &&
	       !match_listener(cm, path, &msg, &local, &remote);
}

void cm_receive(struct cm *cm, const struct cm_path *path, const uint8_t mad[XROCE_MAD_LEN])
{
	struct cm_msg msg;
	struct cm_id *id;

	if (!cm_decode(&msg, mad))
		return;
	id = find_id(cm, path, &msg);
	if (!id)
		return receive_without_id(cm, path, &msg);
	if (id->owner)
		cm->ops->received(id, &msg);

	switch (msg.kind) {
	case CM_REQ:
	case CM_SIDR_REQ:
		return repeated_request(id, &msg);
	case CM_MRA:
		return receive_mra(id, &msg);
	case CM_REJ:
		return receive_rej(id, &msg);
	case CM_REP:
		return receive_rep(id, &msg);
	case CM_RTU:
		return receive_rtu(id);
	case CM_DREQ:
		return receive_dreq(id, &msg);
	case CM_DREP:
		return finish_disconnect(id);
	case CM_SIDR_REP:
		return receive_sidr_rep(id, &msg);
	}
}

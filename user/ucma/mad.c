// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/mad.h"

#include <xroce/trace.h>

#include "base/log.h"
#include "net/gids.h"
#include "ucma/addr.h"
#include "ucma/explain.h"

/* How many routes a second may be made for peers that no client has asked for or accepted. */
#define STRANGER_ROUTES 64

#define TRACE_TEXTS(kind) [CM_##kind] = { "CM " #kind " sent", "CM " #kind " received" }

static const struct {
	const char *sent, *received;
} trace_texts[] = {
	TRACE_TEXTS(REQ),  TRACE_TEXTS(MRA),	  TRACE_TEXTS(REJ),
	TRACE_TEXTS(REP),  TRACE_TEXTS(RTU),	  TRACE_TEXTS(DREQ),
	TRACE_TEXTS(DREP), TRACE_TEXTS(SIDR_REQ), TRACE_TEXTS(SIDR_REP),
};

static uint8_t trace_code(enum cm_kind kind)
{
	return kind == CM_SIDR_REQ || kind == CM_SIDR_REP ? XROCE_TRACE_SIDR_STATUS
							  : XROCE_TRACE_REJ_REASON;
}

void ucma_trace_received(struct ucma_id *id, uint32_t qpn, enum cm_kind kind, uint32_t detail)
{
	ucma_trace(ucma_client(id), qpn, trace_texts[kind].received, trace_code(kind), detail);
}

void ucma_on_received(struct cm_id *cm_id, const struct cm_msg *msg)
{
	ucma_trace_received(cm_id->owner, cm_id->qp.qpn, msg->kind, msg->reason);
}

static void log_refusal(const struct cm_path *path, const struct cm_msg *msg)
{
	if (msg->reason && msg->subject == CM_ABOUT_REQ)
		log_limited("rdma_cm: rejected a request from %s for port %u: %s",
			    gid_format(&path->dgid).text, (uint16_t)msg->service_id,
			    msg->kind == CM_REJ ? cm_reject_text(msg->reason)
						: cm_sidr_status_text(msg->reason));
}

/* Anyone can make us answer any address, and each new one costs a route and a neighbour query. */
static bool may_answer_new_stranger(struct ucma *ucma)
{
	if (ucma->host->now >= ucma->stranger_window_end) {
		ucma->stranger_window_end = ucma->host->now + SEC;
		ucma->stranger_routes = 0;
	}
	return ucma->stranger_routes++ < STRANGER_ROUTES;
}

static bool is_stranger(const struct cm_id *cm_id)
{
	return !cm_id || (cm_id->passive && !cm_id->qp.qpn);
}

/* A reference to the route, or NULL. */
static struct route *find_route(struct ucma *ucma, const struct cm_path *path, bool stranger)
{
	struct port *port = &ucma->host->net->ports[path->device];
	int gid_index = port_find_gid(port, &path->sgid, path->ifindex);
	struct route *route;

	if (gid_index < 0)
		return NULL;
	if (stranger && !route_cached(port, gid_index, &path->dgid) &&
	    !may_answer_new_stranger(ucma))
		return NULL;
	return route_get(port, gid_index, &path->dgid, &route) ? NULL : route;
}

static void send_mad(struct ucma *ucma, struct cm_id *cm_id, const struct cm_path *path,
		     const uint8_t mad[XROCE_MAD_LEN])
{
	struct flow flow = {
		.sgid = path->sgid,
		.dgid = path->dgid,
		.flow_label = path->flow_label,
		.src_port = flow_source_port(path->flow_label, XROCE_QPN_GSI, XROCE_QPN_GSI),
		.traffic_class = path->traffic_class & ~ECN_MASK,
		.hop_limit = path->hop_limit,
	};
	struct route *route = find_route(ucma, path, is_stranger(cm_id));

	if (route)
		mad_queue_add(&ucma->mads, cm_id, &(struct path){ flow, route }, mad);
}

void ucma_on_send(struct cm *cm, struct cm_id *cm_id, const struct cm_path *path,
		  const struct cm_msg *msg)
{
	uint8_t mad[XROCE_MAD_LEN];

	if (!cm_id)
		log_refusal(path, msg);
	else if (cm_id->owner)
		ucma_trace(ucma_client(cm_id->owner), cm_id->qp.qpn, trace_texts[msg->kind].sent,
			   trace_code(msg->kind), msg->reason);
	cm_encode(mad, msg);
	send_mad(ucma_of(cm), cm_id, path, mad);
}

static bool find_path_back(struct cm_path *path, struct port *port, const struct flow *flow)
{
	int gid_index = port_receiving_gid(port, flow);

	if (gid_index < 0 || gid_is_multicast(&flow->sgid) || cm_ip_is_wildcard(&flow->sgid))
		return false;
	*path = ucma_path(port, gid_index, &flow->sgid);
	return true;
}

/*
 * A server that shares a core with its client can be a time slice late in calling rdma_listen().
 * Programs such as perftest count on it being quicker than the client's resolving and connecting.
 */
#define LISTEN_GRACE (20 * MSEC)

static void retry_early_req(struct timer *timer)
{
	struct early_req *req = container_of(timer, struct early_req, timer);
	struct cm_path path;

	if (find_path_back(&path, req->port, &req->flow))
		cm_receive(&req->host->ucma->cm, &path, req->mad);
}

static bool keep_early_req(struct host *host, struct port *port, const struct flow *flow,
			   const uint8_t mad[XROCE_MAD_LEN])
{
	struct early_req *early = host->ucma->early;

	for (struct early_req *req = early; req < early + EARLY_REQS; req++) {
		if (req->timer.armed)
			continue;
		*req = (struct early_req){ .host = host, .port = port, .flow = *flow };
		memcpy(req->mad, mad, XROCE_MAD_LEN);
		timer_init(&req->timer, retry_early_req);
		timer_arm(host->timers, &req->timer, host->now + LISTEN_GRACE);
		return true;
	}
	return false;
}

void ucma_receive(struct host *host, struct port *port, const struct flow *flow,
		  const uint8_t mad[XROCE_MAD_LEN])
{
	struct cm *cm = &host->ucma->cm;
	struct cm_path path;

	if (!find_path_back(&path, port, flow))
		return;
	if (!cm_lacks_listener(cm, &path, mad) || !keep_early_req(host, port, flow, mad))
		cm_receive(cm, &path, mad);
}

void ucma_answer(struct host *host, struct port *port, const struct flow *flow,
		 const uint8_t mad[XROCE_MAD_LEN])
{
	struct cm_path path;

	if (find_path_back(&path, port, flow))
		send_mad(host->ucma, NULL, &path, mad);
}

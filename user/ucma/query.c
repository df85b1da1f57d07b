// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/query.h"

#include <errno.h>
#include <infiniband/verbs.h>

#include "net/gids.h"
#include "transport/qp.h"

#define PORT_NUM	 1
#define SELECTOR_EXACTLY 2

void ucma_fill_sockaddr(struct sockaddr_in6 *out, sa_family_t family, const struct cm_addr *addr)
{
	struct sockaddr_in sin = { AF_INET, htons(addr->port), { addr->ip.word[3] }, { 0 } };

	if (family == AF_INET) {
		memcpy(out, &sin, sizeof(sin));
	} else if (family == AF_INET6) {
		out->sin6_family = AF_INET6;
		out->sin6_port = htons(addr->port);
		out->sin6_scope_id = addr->scope;
		memcpy(&out->sin6_addr, &addr->ip, sizeof(addr->ip));
	}
}

static void fill_path_record(struct ib_user_path_rec *rec, const struct cm_path *path)
{
	memcpy(rec->sgid, &path->sgid, sizeof(rec->sgid));
	memcpy(rec->dgid, &path->dgid, sizeof(rec->dgid));
	rec->pkey = htons(XROCE_PKEY_DEFAULT);
	rec->flow_label = htonl(path->flow_label);
	rec->hop_limit = path->hop_limit;
	rec->traffic_class = path->traffic_class;
	rec->reversible = 1;
	rec->mtu = path->mtu;
	rec->packet_life_time = max(path->ack_timeout, 1) - 1;
	rec->mtu_selector = rec->rate_selector = rec->packet_life_time_selector = SELECTOR_EXACTLY;
}

int ucma_query_route(struct ucma_call *call)
{
	struct rdma_ucm_query_route_resp *resp = &call->out.route;
	const struct ucma_id *id = call->id;

	ucma_fill_sockaddr(&resp->src_addr, id->family, &id->cm->local);
	if (id->stage != UCMA_UNRESOLVED)
		ucma_fill_sockaddr(&resp->dst_addr, id->family, &id->cm->remote);
	if (!id->port)
		return 0;
	resp->node_guid = id->port->guid;
	resp->ibdev_index = id->port->index;
	resp->port_num = PORT_NUM;
	resp->num_paths = id->stage == UCMA_ROUTE_RESOLVED;
	fill_path_record(&resp->ib_route[0], &id->cm->path);
	return 0;
}

int ucma_fill_ah(struct ib_uverbs_ah_attr *ah, const struct port *port, const struct cm_path *path)
{
	int gid_index = port_find_gid(port, &path->sgid, path->ifindex);

	if (gid_index < 0)
		return -EADDRNOTAVAIL;
	memcpy(ah->grh.dgid, &path->dgid, sizeof(ah->grh.dgid));
	ah->grh.sgid_index = gid_index;
	ah->grh.flow_label = path->flow_label;
	ah->grh.hop_limit = path->hop_limit;
	ah->grh.traffic_class = path->traffic_class;
	ah->is_global = 1;
	ah->port_num = PORT_NUM;
	return 0;
}

static void fill_init(struct ib_uverbs_qp_attr *attr, const struct cm_id *cm)
{
	attr->qp_attr_mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	if (cm->space == CM_PS_UDP) {
		attr->qp_attr_mask |= IBV_QP_QKEY;
		attr->qkey = CM_UDP_QKEY;
		return;
	}
	attr->qp_attr_mask |= IBV_QP_ACCESS_FLAGS;
	if (cm->state >= CM_REQ_SENT)
		attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (cm->qp.responder_resources)
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
					 FLUSH_ACCESS(XROCE_FLUSH_TYPES);
}

static int fill_rtr(struct ib_uverbs_qp_attr *attr, const struct ucma_id *id)
{
	const struct cm_id *cm = id->cm;

	attr->qp_attr_mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	attr->path_mtu = cm->path.mtu;
	attr->dest_qp_num = cm->qp.remote_qpn;
	attr->rq_psn = cm->qp.rq_psn;
	attr->max_dest_rd_atomic = min(cm->qp.responder_resources, MAX_RD_ATOMIC);
	return ucma_fill_ah(&attr->ah_attr, id->port, &cm->path);
}

static void fill_rts(struct ib_uverbs_qp_attr *attr, const struct ucma_id *id)
{
	const struct cm_id *cm = id->cm;

	attr->qp_attr_mask = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			     IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	attr->sq_psn = cm->qp.sq_psn;
	attr->timeout = id->has_ack_timeout ? id->ack_timeout : cm->path.ack_timeout;
	attr->retry_cnt = cm->qp.retry_count;
	attr->rnr_retry = cm->qp.rnr_retry_count;
	attr->max_rd_atomic = min(cm->qp.initiator_depth, MAX_RD_ATOMIC);
}

int ucma_init_qp_attr(struct ucma_call *call)
{
	struct ib_uverbs_qp_attr *attr = &call->out.qp_attr;
	const struct cm_id *cm = call->id->cm;

	attr->qp_state = call->in.qp_attr.qp_state;
	attr->port_num = PORT_NUM;
	if (!call->id->port || attr->qp_state > IBV_QPS_ERR)
		return -EINVAL;
	/* Without a connection, Linux gives these whatever the state asked for. */
	if (cm->space == CM_PS_UDP || cm->state < CM_REQ_SENT) {
		fill_init(attr, cm);
		return 0;
	}
	if (cm->state > CM_ESTABLISHED)
		return -EINVAL;
	if (attr->qp_state == IBV_QPS_INIT)
		fill_init(attr, cm);
	else if (attr->qp_state == IBV_QPS_RTR && cm->state != CM_REQ_SENT)
		return fill_rtr(attr, call->id);
	else if (attr->qp_state == IBV_QPS_RTS && cm->state != CM_REQ_SENT)
		fill_rts(attr, call->id);
	else
		return -EINVAL;
	return 0;
}

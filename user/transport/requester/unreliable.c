// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/requester/unreliable.h"

#include "transport/requester/segment.h"
#include "transport/requester/sendq.h"
#include "transport/turn.h"

static bool address_datagram(struct qp *qp, struct send_wqe *wqe, struct path *path)
{
	uint32_t mtu;
	const struct path *found = qp->config.ops->find_ah(qp, wqe->ud.ah, &mtu);

	if (!found) {
		wqe_fail(qp, wqe, IBV_WC_LOC_QP_OP_ERR,
			 "its address handle is destroyed, or in another protection domain");
		return false;
	}
	if (wqe->length > mtu) {
		wqe_fail(qp, wqe, IBV_WC_LOC_LEN_ERR, "%u bytes do not fit a datagram at MTU %u",
			 wqe->length, mtu);
		return false;
	}
	*path = *found;
	path->flow.src_port = flow_source_port(path->flow.flow_label, qp_number(qp), wqe->ud.qpn);
	return true;
}

static bool send_packet(struct qp *qp, struct send_wqe *wqe, struct quota *quota)
{
	bool datagram = qp->config.service == XROCE_SERVICE_UD;
	struct path path = qp->attr.path;
	struct packet pkt;

	if ((datagram && !address_datagram(qp, wqe, &path)) ||
	    !segment_build(qp, qp->req.next, qp->req.psn, quota_room(quota, qp, wqe->length), &pkt))
		return false;
	if (datagram) {
		pkt.dest_qpn = gid_is_multicast(&path.flow.dgid) ? XROCE_QPN_MULTICAST
								 : wqe->ud.qpn & XROCE_MASK_24;
		pkt.src_qpn = qp_number(qp);
		pkt.qkey = wqe->ud.qkey & QKEY_CONTROLLED ? qp->attr.qkey : wqe->ud.qkey;
		qp_transmit(qp, &path, &pkt);
	} else {
		burst_add(qp, &pkt);
	}
	quota_spend(quota, 1, pkt.len);
	sq_advance(qp, wqe, 1);
	qp->req.unacked = qp->req.psn;
	return true;
}

uint32_t unreliable_turn(struct qp *qp, uint32_t room)
{
	struct quota quota = qp_quota(qp, HALF_REQUESTER, room);
	uint32_t head = qp->req.head, sent = 0;
	struct send_wqe *wqe;

	while ((wqe = sq_next(qp)) && !quota_is_spent(&quota) && send_packet(qp, wqe, &quota))
		sent++;
	burst_transmit(qp);
	sq_retire(qp);
	if (!requester_has_failed(&qp->req) && (sent || qp->req.head != head))
		requester_schedule(qp);
	return sent;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/qp_attr.h"

#include <errno.h>

#include "net/netdev.h"
#include "net/route.h"
#include "transport/snapshot.h"
#include "uverbs/ah.h"
#include "uverbs/device.h"
#include "uverbs/qp.h"

static struct qp_attr convert(const struct ib_uverbs_modify_qp *cmd)
{
	return (struct qp_attr){
		.state = cmd->qp_state,
		.cur_state = cmd->cur_qp_state,
		.mtu = cmd->path_mtu >= IBV_MTU_256 && cmd->path_mtu <= IBV_MTU_4096
			       ? 128U << cmd->path_mtu
			       : 0,
		.access = cmd->qp_access_flags,
		.qkey = cmd->qkey,
		.dest_qpn = cmd->dest_qp_num,
		.sq_psn = cmd->sq_psn,
		.rq_psn = cmd->rq_psn,
		.max_rd_atomic = cmd->max_rd_atomic,
		.max_dest_rd_atomic = cmd->max_dest_rd_atomic,
		.min_rnr_timer = cmd->min_rnr_timer,
		.timeout = cmd->timeout,
		.retry_cnt = cmd->retry_cnt,
		.rnr_retry = cmd->rnr_retry,
		.notify_drained = cmd->en_sqd_async_notify,
	};
}

void uverbs_resolve_qp(struct call *call)
{
	const struct ib_uverbs_modify_qp *cmd = call->in;
	const struct ib_uverbs_qp_dest *dest = &cmd->dest;
	struct ib_uverbs_ah_attr attr = {
		.grh = {
			.flow_label = dest->flow_label,
			.sgid_index = dest->sgid_index,
			.hop_limit = dest->hop_limit,
			.traffic_class = dest->traffic_class,
		},
		.is_global = dest->is_global,
		.port_num = dest->port_num,
	};

	if (!(cmd->attr_mask & IBV_QP_AV))
		return;
	memcpy(attr.grh.dgid, dest->dgid, sizeof(attr.grh.dgid));
	call->path_error = path_resolve(call->ctx->port, &attr, &call->path, call->path_fault);
}

static int check_path(struct verbs_qp *qp, const struct call *call, enum xroce_qp_state to)
{
	const struct ib_uverbs_modify_qp *cmd = call->in;
	union xroce_gid dgid = gid_from_bytes(cmd->dest.dgid);

	if (gid_is_multicast(&dgid))
		return qp_refuse_modify(&qp->qp, to, -EINVAL,
					"IBV_QP_AV: only UD can use multicast");
	if (call->path_error && call->path_error != -EINPROGRESS)
		return qp_refuse_modify(&qp->qp, to, call->path_error, "IBV_QP_AV %s",
					call->path_fault);
	return call->path_error;
}

/* The attributes that belong to the device rather than the transport. */
static int check_device_attrs(struct verbs_qp *qp, const struct call *call,
			      const struct qp_attr *attr)
{
	const struct ib_uverbs_modify_qp *cmd = call->in;
	enum xroce_qp_state to = cmd->attr_mask & IBV_QP_STATE ? attr->state : qp->qp.attr.state;

	if (cmd->attr_mask & IBV_QP_PORT && cmd->port_num != 1)
		return qp_refuse_modify(&qp->qp, to, -EINVAL, "IBV_QP_PORT: the only port is 1");
	if (cmd->attr_mask & IBV_QP_PKEY_INDEX && cmd->pkey_index)
		return qp_refuse_modify(&qp->qp, to, -EINVAL,
					"IBV_QP_PKEY_INDEX is 0x%x, but the only index is 0",
					cmd->pkey_index);
	/* QP 1's is one of these, and with it a UD QP could send CM messages in the host's name. */
	if (cmd->attr_mask & IBV_QP_QKEY && cmd->qkey & QKEY_CONTROLLED &&
	    !client_has_net_raw(context_client(qp->ctx), call->cmd))
		return qp_refuse_modify(
			&qp->qp, to, -EPERM,
			"IBV_QP_QKEY 0x%x is a controlled Q_Key, which needs CAP_NET_RAW",
			cmd->qkey);
	return cmd->attr_mask & IBV_QP_AV ? check_path(qp, call, to) : 0;
}

/* Other devices accept this too, and programs that send only short messages rely on it. */
static void warn_of_mtu(struct verbs_qp *qp, const struct route *route)
{
	const struct qp_attr *attr = &qp->qp.attr;
	uint32_t mtu = netdev_path_mtu(route->port, route->ifindex, XROCE_HEADER_ROOM);

	if (attr->mtu > mtu && !route->local)
		qp_remark(
			&qp->qp,
			"MTU mismatch: the path MTU is %u, but %s carries only %u; longer packets will be lost",
			attr->mtu, netdev_name(route->port->net, route->ifindex), mtu);
}

int uverbs_modify_qp(struct call *call)
{
	const struct ib_uverbs_modify_qp *cmd = call->in;
	struct verbs_qp *qp = context_get(call->ctx, RESOURCE_QP, cmd->qp_handle);
	struct host *host = context_host(call->ctx);
	struct qp_attr attr = convert(cmd);
	struct route *old;
	int err;

	if (!qp)
		return -ENOENT;
	attr.path = call->path;
	err = qp_check_modify(&qp->qp, &attr, cmd->attr_mask);
	if (!err)
		err = check_device_attrs(qp, call, &attr);
	if (err)
		return err;

	old = qp->qp.attr.path.route;
	err = qp_modify(&qp->qp, &attr, cmd->attr_mask);
	if (err)
		return err;
	call->path.route = NULL;
	if (old && (attr.path.route || !qp->qp.attr.path.route))
		route_put(old);
	if (attr.path.route) {
		qp->dest = cmd->dest;
		warn_of_mtu(qp, attr.path.route);
		/* So that the answer is there by the QP's first burst. */
		host->ops->probe_batches(host, &attr.path);
	}
	if (qp_entry_update_filter(&qp->entry))
		qp_abort(&qp->qp,
			 "the kernel had no memory for its entry in the XDP program's maps");
	return 0;
}

int uverbs_query_qp(struct call *call)
{
	const struct ib_uverbs_query_qp *cmd = call->in;
	struct ib_uverbs_query_qp_resp *resp = call->out;
	const struct verbs_qp *vqp = context_get(call->ctx, RESOURCE_QP, cmd->qp_handle);
	struct qp_progress snap;
	const struct qp *qp;

	if (!vqp)
		return -ENOENT;
	qp = &vqp->qp;
	snap = qp_progress(qp);
	*resp = (struct ib_uverbs_query_qp_resp){
		.max_send_wr = qp->config.send_depth,
		.max_recv_wr = qp->config.recv_depth,
		.max_send_sge = qp->config.max_send_sge,
		.max_recv_sge = vqp->srq ? 0 : qp->config.max_recv_sge,
		.max_inline_data = qp->config.max_inline,
		.sq_sig_all = qp->config.signal_all,
		.qp_state = qp->attr.state,
		.cur_qp_state = qp->attr.state,
		.sq_draining = snap.sq_draining,
		.port_num = 1,
		.qkey = qp->attr.qkey,
		.rq_psn = snap.rq_psn,
		.sq_psn = snap.sq_psn,
		.dest_qp_num = qp->attr.dest_qpn,
		.qp_access_flags = qp->attr.access,
		.path_mtu = mtu_to_code(qp->attr.mtu ? qp->attr.mtu : call->ctx->port->active_mtu),
		.max_rd_atomic = qp->attr.max_rd_atomic,
		.max_dest_rd_atomic = qp->attr.max_dest_rd_atomic,
		.min_rnr_timer = qp->attr.min_rnr_timer,
		.timeout = qp->attr.timeout,
		.retry_cnt = qp->attr.retry_cnt,
		.rnr_retry = qp->attr.rnr_retry,
	};
	if (qp->attr.path.route)
		resp->dest = vqp->dest;
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/queues.h"

#include <endian.h>

#include "base/log.h"
#include "uverbs/ah.h"
#include "uverbs/qp.h"

static struct verbs_qp *to_verbs(struct qp *qp)
{
	return container_of(qp, struct verbs_qp, qp);
}

/* Keeps the compiler from going back to the shared original for a field that it has checked. */
static void copy_once(void *to, const void *shared, size_t len)
{
	memcpy(to, shared, len);
	__asm__ volatile("" : : "r"(to) : "memory");
}

/* These read each shared field once, so that the client cannot change one after it is checked. */
static void convert_operands(struct send_wqe *wqe, const volatile struct rxe_send_wr *wr,
			     enum xroce_service service)
{
	bool has_key = wqe->opcode == IBV_WR_LOCAL_INV || wqe->opcode == IBV_WR_SEND_WITH_INV;

	wqe->immediate = has_key ? wr->ex.invalidate_rkey : be32toh(wr->ex.imm_data);
	if (service == XROCE_SERVICE_UD) {
		wqe->ud.ah = wr->wr.ud.ah_num - 1;
		wqe->ud.qpn = wr->wr.ud.remote_qpn;
		wqe->ud.qkey = wr->wr.ud.remote_qkey;
	} else if (wqe->opcode == IBV_WR_BIND_MW) {
		wqe->bind = (struct window_bind){
			.iova = wr->wr.mw.addr,
			.length = wr->wr.mw.length,
			.mr_key = wr->wr.mw.mr_lkey,
			.mw_key = wr->wr.mw.mw_rkey,
			.new_key = wr->wr.mw.rkey,
			.access = wr->wr.mw.access,
		};
	} else if (wqe_is_atomic(wqe)) {
		wqe->remote.addr = wr->wr.atomic.remote_addr;
		wqe->remote.compare_add = wr->wr.atomic.compare_add;
		wqe->remote.swap = wr->wr.atomic.swap;
		wqe->remote.rkey = wr->wr.atomic.rkey;
	} else {
		wqe->remote.addr = wr->wr.rdma.remote_addr;
		wqe->remote.rkey = wr->wr.rdma.rkey;
	}
}

static void convert_flush(struct send_wqe *wqe, const volatile struct rxe_send_wqe *entry)
{
	const volatile struct rxe_flush_wr *flush = (const volatile void *)&entry->wr.wr;

	wqe->length = entry->dma.length; /* the provider leaves flush.length at 0 */
	wqe->remote.addr = flush->remote_addr;
	wqe->remote.rkey = flush->rkey;
	wqe->remote.feth = (struct feth){ .types = flush->type, .level = flush->level };
}

static void convert_data(struct send_wqe *wqe, const volatile struct rxe_send_wqe *entry,
			 const struct qp_config *config)
{
	const struct ibv_sge *data = (const void *)(entry + 1);
	uint32_t num_sge = entry->dma.num_sge, length = entry->dma.length;

	/* The ibv_wr_* calls ignore the flag, and leave a length without SGEs for inline data. */
	if (!num_sge && length)
		wqe->flags |= IBV_SEND_INLINE;
	if (wqe->flags & IBV_SEND_INLINE ? length > config->max_inline
					 : num_sge > config->max_send_sge) {
		wqe->status = IBV_WC_LOC_QP_OP_ERR;
	} else if (wqe->flags & IBV_SEND_INLINE) {
		wqe->length = length;
		copy_once(wqe->sge, data, length);
	} else {
		wqe->num_sge = num_sge;
		for (uint32_t i = 0; i < num_sge; i++)
			copy_once(&wqe->sge[i], &data[i], sizeof(*data));
	}
}

static bool fetch_send(struct qp *qp, struct send_wqe *wqe)
{
	const volatile struct rxe_send_wqe *entry = ring_fetch(&to_verbs(qp)->sq);

	if (!entry)
		return false;
	*wqe = (struct send_wqe){ .wr_id = entry->wr.wr_id,
				  .opcode = entry->wr.opcode,
				  .flags = entry->wr.send_flags };
	if (wqe->opcode == WR_FLUSH) {
		convert_flush(wqe, entry);
		return true;
	}
	convert_operands(wqe, &entry->wr, qp->config.service);
	if (!wqe_is_local(wqe))
		convert_data(wqe, entry, &qp->config);
	return true;
}

static void srq_taken(struct context *ctx, struct srq *srq)
{
	ring_consume(&srq->ring);
	if (srq->limit && ring_posted(&srq->ring) < srq->limit) {
		srq->limit = 0;
		object_event(ctx, &srq->obj, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
}

static bool fetch_recv(struct qp *qp, struct recv_wqe *wqe)
{
	struct verbs_qp *vqp = to_verbs(qp);
	const struct rxe_recv_wqe *shared = ring_fetch(vqp->srq ? &vqp->srq->ring : &vqp->rq);
	struct rxe_recv_wqe entry;

	if (!shared)
		return false;
	copy_once(&entry, shared, sizeof(entry));
	wqe->wr_id = entry.wr_id;
	wqe->malformed = entry.dma.num_sge > qp->config.max_recv_sge;
	wqe->num_sge = wqe->malformed ? 0 : entry.dma.num_sge;
	copy_once(wqe->sge, shared + 1, wqe->num_sge * sizeof(*wqe->sge));
	if (vqp->srq)
		srq_taken(vqp->ctx, vqp->srq);
	return true;
}

/* The slot is freed first: a client that sees the completion may post again at once. */
static bool complete_send(struct qp *qp, const struct ib_uverbs_wc *wc)
{
	ring_consume(&to_verbs(qp)->sq);
	return !wc || cq_push(to_verbs(qp)->send_cq, qp, wc, false);
}

static bool complete_recv(struct qp *qp, const struct ib_uverbs_wc *wc, bool solicited)
{
	if (!qp->config.has_srq)
		ring_consume(&to_verbs(qp)->rq);
	return cq_push(to_verbs(qp)->recv_cq, qp, wc, solicited);
}

static void event(struct qp *qp, enum ibv_event_type type)
{
	object_event(to_verbs(qp)->ctx, &to_verbs(qp)->obj, type);
}

static void state_changed(struct qp *qp, enum xroce_qp_state old)
{
	struct verbs_qp *vqp = to_verbs(qp);
	enum xroce_qp_state state = qp->attr.state;

	/* Sends posted before RTS were refused, but only after they had entered the ring. */
	if (old < XROCE_QPS_RTS || state == XROCE_QPS_RESET)
		ring_discard_all(&vqp->sq);
	if (state == XROCE_QPS_RESET)
		vqp->entry.ids = (struct ipv4_ids){ 0 };
	if (state == XROCE_QPS_RESET && !vqp->srq)
		ring_discard_all(&vqp->rq);
	/* A client posts a receive, then looks for ERR; we set ERR, then look for receives. */
	__atomic_exchange_n(&vqp->ctx->doorbell->qp_state[vqp->obj.handle], state,
			    __ATOMIC_SEQ_CST);
}

static const struct path *find_ah(struct qp *qp, uint32_t handle, uint32_t *mtu)
{
	struct verbs_qp *vqp = to_verbs(qp);
	const struct ah *ah = context_get(vqp->ctx, RESOURCE_AH, handle);

	*mtu = vqp->ctx->port->active_mtu;
	return ah && ah->pd == vqp->pd ? &ah->path : NULL;
}

static int persist(struct qp *qp, const struct key *region)
{
	return backing_sync(to_verbs(qp)->ctx,
			    container_of(region, struct verbs_key, key)->backing);
}

static void failed(struct qp *qp, const char *reason)
{
	log_limited("QP %u failed: %s", qp_number(qp), reason);
}

static void remarked(struct qp *qp, const char *remark)
{
	log_limited("QP %u: %s", qp_number(qp), remark);
}

const struct qp_ops verbs_qp_ops = {
	.fetch_send = fetch_send,
	.fetch_recv = fetch_recv,
	.complete_send = complete_send,
	.complete_recv = complete_recv,
	.event = event,
	.state_changed = state_changed,
	.failed = failed,
	.remarked = remarked,
	.find_ah = find_ah,
	.persist = persist,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* From the plan to work requests. */
#include <endian.h>

#include "report.h"
#include "round.h"

static int make_sges(const struct round *r, const struct sg_list *list, struct ibv_sge *sges)
{
	for (uint32_t i = 0; i < list->count; i++)
		sges[i] = (struct ibv_sge){ (uintptr_t)r->s->mem->data + list->spans[i].offset,
					    list->spans[i].length, r->mr->lkey };
	return list->count;
}

static void set_atomic(const struct round *r, const struct request *req, struct ibv_send_wr *wr)
{
	uint64_t before = pattern_word(req->pattern, 0), after = pattern_word(~req->pattern, 0);

	wr->wr.atomic.remote_addr = r->remote.addr + req->remote;
	wr->wr.atomic.rkey = r->remote.rkey;
	wr->wr.atomic.swap = after;
	if (req->opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		wr->wr.atomic.compare_add = before + req->mismatch;
	else
		wr->wr.atomic.compare_add = req->on_counter ? COUNTER_STEP : after - before;
}

static void set_bind(const struct round *r, const struct request *req, struct ibv_send_wr *wr)
{
	wr->bind_mw.mw = r->s->windows[req->window];
	wr->bind_mw.rkey = r->s->window_keys[r->side][req->window];
	wr->bind_mw.bind_info =
		(struct ibv_mw_bind_info){ r->mr, wr->sg_list->addr, req->length, ACCESS_REMOTE };
	wr->num_sge = 0;
}

static void set_target(const struct round *r, const struct conn *conn, const struct request *req,
		       struct ibv_send_wr *wr)
{
	const struct session *s = r->s;
	uint32_t rkey =
		req->window == NO_WINDOW ? r->remote.rkey : s->window_keys[!r->side][req->window];

	if (s->shape.type == IBV_QPT_UD) {
		wr->wr.ud.ah = s->ah;
		wr->wr.ud.remote_qpn = conn->remote_qpn;
		wr->wr.ud.remote_qkey = s->qkey;
	} else if (request_is_atomic(req)) {
		set_atomic(r, req, wr);
	} else if (req->opcode == IBV_WR_BIND_MW) {
		set_bind(r, req, wr);
	} else if (req->opcode == IBV_WR_LOCAL_INV) {
		wr->invalidate_rkey = s->window_keys[r->side][req->window];
	} else if (req->opcode == IBV_WR_SEND_WITH_INV) {
		wr->invalidate_rkey = rkey;
	} else {
		wr->wr.rdma.remote_addr = r->remote.addr + req->remote;
		wr->wr.rdma.rkey = rkey;
	}
}

/* Only the ibv_wr_* interface has this operation. */
static void post_atomic_write(struct conn *conn, const struct ibv_send_wr *wr, const void *value)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(conn->qp);

	ibv_wr_start(qp);
	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags;
	ibv_wr_atomic_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, value);
	check_ok(ibv_wr_complete(qp));
}

static void post_send(struct round *r, struct conn *conn, const struct request *req)
{
	struct ibv_sge sges[MAX_SGE] = { 0 };
	struct ibv_send_wr *bad, wr = {
		.wr_id = req - r->plan.requests,
		.opcode = req->opcode,
		.send_flags = req->flags,
		.sg_list = sges,
		.num_sge = make_sges(r, &req->local, sges),
		.imm_data = request_has_imm(req) ? htobe32(req->pattern) : 0,
	};

	set_target(r, conn, req, &wr);
	if (req->opcode == IBV_WR_ATOMIC_WRITE)
		post_atomic_write(conn, &wr, r->s->mem->data + req->local.spans[0].offset);
	else
		check_ok(ibv_post_send(conn->qp, &wr, &bad));
	/* The device must have taken a copy. */
	if (req->flags & IBV_SEND_INLINE)
		memory_fill(r->s->mem, &req->local, ~req->pattern);
}

void post_sends(struct round *r, struct conn *conn)
{
	struct request *req;

	while (!r->stopped && (req = conn->unposted) && req->phase == r->phase &&
	       conn->sq_used < r->s->shape.sq_depth) {
		conn->unposted = req->next;
		conn->sq_used++;
		/* Only a completion frees the queue, or shows that the phase is over. */
		if (conn->sq_used == r->s->shape.sq_depth || !req->next ||
		    req->next->phase != req->phase)
			req->flags |= IBV_SEND_SIGNALED;
		r->signalled_out += !!(req->flags & IBV_SEND_SIGNALED);
		post_send(r, conn, req);
	}
}

void post_receives(struct round *r, struct conn *conn)
{
	struct recv_queue *queue = recv_queue_of(r, conn);
	struct receive *recv;

	while (!r->stopped && (recv = queue->unposted) && queue->used < r->s->shape.rq_depth) {
		struct ibv_sge sges[MAX_SGE];
		struct ibv_recv_wr *bad, wr = {
			.wr_id = WR_ID_RECEIVE | (recv - r->plan.sides[r->side].receives),
			.sg_list = sges,
			.num_sge = make_sges(r, &recv->list, sges),
		};

		check_ok(r->s->srq ? ibv_post_srq_recv(r->s->srq, &wr, &bad)
				   : ibv_post_recv(conn->qp, &wr, &bad));
		recv->posted = true;
		queue->unposted = recv->next;
		queue->used++;
		r->receives_out++;
	}
}

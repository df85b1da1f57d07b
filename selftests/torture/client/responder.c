// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Checking the completions of a receive queue, and what the peer's requests have stored. */
#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "report.h"
#include "round.h"

static void check_write(struct round *r, const struct request *req)
{
	struct sg_list target = sg_single(req->remote, req->length);

	memory_expect(r->s->mem, &target, req->pattern);
	memory_verify(r->s->mem, &target, "a WRITE's target");
}

static uint32_t grh_size(const struct round *r)
{
	return r->s->shape.type == IBV_QPT_UD ? GRH_SIZE : 0;
}

static bool completion_matches(const struct round *r, const struct request *req,
			       const struct ibv_wc *wc)
{
	bool invalidates = req->opcode == IBV_WR_SEND_WITH_INV;
	unsigned int flags = (request_has_imm(req) ? IBV_WC_WITH_IMM : 0) |
			     (invalidates ? IBV_WC_WITH_INV : 0) | (grh_size(r) ? IBV_WC_GRH : 0);

	return request_takes_receive(req) && wc->wc_flags == flags &&
	       wc->opcode == (request_is_send(req) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM) &&
	       wc->byte_len == grh_size(r) + req->length &&
	       (!request_has_imm(req) || be32toh(wc->imm_data) == (uint32_t)req->pattern) &&
	       (!invalidates || wc->invalidated_rkey == r->s->window_keys[r->side][req->window]);
}

/* On RC it is the next that takes a receive, and every WRITE before that is in place. */
static const struct request *find_reliable(struct round *r, struct conn *conn,
					   const struct ibv_wc *wc)
{
	struct request *req = conn->incoming;

	for (; req && !request_takes_receive(req); req = req->next)
		if (request_is_write(req))
			check_write(r, req);
	if (!req || !completion_matches(r, req, wc))
		return NULL;
	conn->incoming = req->next;
	return req;
}

/* On UC and UD any may be missing. A network may also repeat them, or change their order. */
static const struct request *find_unreliable(struct round *r, struct conn *conn,
					     const struct ibv_wc *wc, const struct sg_list *payload)
{
	for (struct request *req = conn->incoming; req; req = req->next) {
		if (!completion_matches(r, req, wc) ||
		    (req->opcode == IBV_WR_SEND && !memory_holds(r->s->mem, payload, req->pattern)))
			continue;
		if (r->s->client->same_host)
			conn->incoming = req->next;
		return req;
	}
	return NULL;
}

static void check_message(struct round *r, struct conn *conn, const struct receive *recv,
			  const struct ibv_wc *wc)
{
	enum ibv_qp_type type = r->s->shape.type;
	struct sg_list grh = sg_slice(&recv->list, 0, grh_size(r));
	struct sg_list payload = sg_slice(&recv->list, grh_size(r), wc->byte_len - grh_size(r));
	const struct request *req = type == IBV_QPT_RC ? find_reliable(r, conn, wc)
						       : find_unreliable(r, conn, wc, &payload);

	if (!req)
		fail("wrong bytes or a wrong completion: QP %u is due no such message "
		     "(opcode %d, flags 0x%x, immediate 0x%x, %u bytes)",
		     conn->qpn, wc->opcode, wc->wc_flags, be32toh(wc->imm_data), wc->byte_len);
	if (type == IBV_QPT_UD && wc->src_qp != conn->remote_qpn)
		fail("a datagram from QP %u is said to be from QP %u", conn->remote_qpn,
		     wc->src_qp);

	/* A UC message that lost a packet leaves its start in the receive that the next one gets.
	 */
	memory_accept(r->s->mem, type == IBV_QPT_UC ? &recv->list : &grh);
	if (request_is_send(req)) {
		memory_expect(r->s->mem, &payload, req->pattern);
		memory_verify(r->s->mem, &recv->list, "a receive");
	} else {
		check_write(r, req);
	}
	tally_add(TALLY_uc_messages, type == IBV_QPT_UC);
	tally_add(TALLY_ud_messages, type == IBV_QPT_UD);
	tally_add(TALLY_srq_messages, !!r->s->srq);
}

static struct conn *find_conn(const struct session *s, const struct receive *recv, uint32_t qpn)
{
	if (s->conns[recv->qp].qpn == qpn)
		return &s->conns[recv->qp];
	for (uint32_t i = 0; s->srq && i < s->shape.qps; i++)
		if (s->conns[i].qpn == qpn)
			return &s->conns[i];
	fail("a receive completed on QP %u, and was not posted there", qpn);
}

void complete_receive(struct round *r, const struct ibv_wc *wc)
{
	const struct plan_side *ours = &r->plan.sides[r->side];
	uint64_t index = wc->wr_id & ~WR_ID_RECEIVE;
	struct recv_queue *queue;
	struct receive *recv;
	struct conn *conn;

	if (index >= ours->receive_count || !ours->receives[index].posted ||
	    ours->receives[index].completed)
		fail("receive %" PRIu64 " completed, and is not outstanding", index);
	recv = &ours->receives[index];
	conn = find_conn(r->s, recv, wc->qp_num);
	queue = recv_queue_of(r, conn);
	/* An SRQ's QPs can finish their messages in any order. */
	if (!r->s->srq && recv != queue->oldest)
		fail("receive %" PRIu64 " of QP %u completed out of order", index, conn->qpn);
	queue->oldest = recv->next;
	queue->used--;
	recv->completed = true;
	recv->succeeded = !wc->status;
	r->receives_left--;
	r->receives_out--;
	if (wc->status) {
		complete_with_error(r, wc);
		return;
	}
	check_message(r, conn, recv, wc);
	post_receives(r, conn);
}

static void check_atomic(struct round *r, const struct request *req)
{
	struct sg_list target = sg_single(req->remote, ATOMIC_SIZE);

	memory_expect(r->s->mem, &target, req->mismatch ? req->pattern : ~req->pattern);
	memory_verify(r->s->mem, &target, "an atomic's target");
}

static void check_counter(struct round *r, bool all_arrived)
{
	struct sg_list counter = sg_single(COUNTER_OFFSET, ATOMIC_SIZE);
	uint64_t value, added, due = r->plan.sides[r->side].counter_adds * COUNTER_STEP;

	memcpy(&value, r->s->mem->data + COUNTER_OFFSET, sizeof(value));
	added = value - counter_start(r, r->side);
	if (all_arrived ? added != due : added > due || added % COUNTER_STEP)
		fail("fetch-and-adds of 0x%" PRIx64 " in all have added 0x%" PRIx64, due, added);
	memory_accept(r->s->mem, &counter);
}

/* Each byte that the request might have changed is either as it was, or right. */
static void allow_unfinished(struct round *r, const struct request *req)
{
	struct sg_list target = sg_single(req->remote, req->length);
	struct memory *mem = r->s->mem;

	if (req->side == r->side) {
		if (req->on_counter)
			memory_accept(mem, &req->local);
		else if (req->opcode == IBV_WR_RDMA_READ || request_is_atomic(req))
			memory_expect_parts(mem, &req->local, req->pattern);
	} else if (request_is_write(req)) {
		memory_expect_parts(mem, &target, req->pattern);
	} else if (request_is_atomic(req) && !req->on_counter && !req->mismatch) {
		memory_expect_parts(mem, &target, ~req->pattern);
	}
}

void verify_buffer(struct round *r, bool all_arrived)
{
	const struct plan_side *ours = &r->plan.sides[r->side];

	for (uint32_t i = 0; i < r->plan.request_count; i++) {
		const struct request *req = &r->plan.requests[i];

		if (!all_arrived)
			allow_unfinished(r, req);
		else if (req->side != r->side && request_is_write(req))
			check_write(r, req);
		else if (req->side != r->side && request_is_atomic(req) && !req->on_counter)
			check_atomic(r, req);
	}
	for (uint32_t i = 0; i < ours->receive_count; i++)
		if (ours->receives[i].posted && !ours->receives[i].succeeded)
			memory_accept(r->s->mem, &ours->receives[i].list);
	check_counter(r, all_arrived);
	memory_verify_all(r->s->mem, "the buffer at the end of the round");
}

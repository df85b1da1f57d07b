// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Checking the completions of a send queue, and what its requests have fetched. */
#include <inttypes.h>
#include <string.h>

#include "report.h"
#include "round.h"

/* Newer than some of the headers that we build with. */
#define WC_ATOMIC_WRITE 9

static const struct {
	int wc_opcode;
	enum tally tally;
} opcodes[] = {
	[IBV_WR_SEND] = { IBV_WC_SEND, TALLY_send },
	[IBV_WR_SEND_WITH_IMM] = { IBV_WC_SEND, TALLY_send_with_imm },
	[IBV_WR_SEND_WITH_INV] = { IBV_WC_SEND, TALLY_send_with_inv },
	[IBV_WR_RDMA_WRITE] = { IBV_WC_RDMA_WRITE, TALLY_write },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { IBV_WC_RDMA_WRITE, TALLY_write_with_imm },
	[IBV_WR_RDMA_READ] = { IBV_WC_RDMA_READ, TALLY_read },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { IBV_WC_COMP_SWAP, TALLY_compare_and_swap },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { IBV_WC_FETCH_ADD, TALLY_fetch_and_add },
	[IBV_WR_ATOMIC_WRITE] = { WC_ATOMIC_WRITE, TALLY_atomic_write },
	[IBV_WR_BIND_MW] = { IBV_WC_BIND_MW, TALLY_bind_mw },
	[IBV_WR_LOCAL_INV] = { IBV_WC_LOCAL_INV, TALLY_local_inv },
};

/* Each addition must find a value that no other has found. */
static void check_counter(struct round *r, const struct request *req)
{
	uint64_t found, added, turn;

	memcpy(&found, r->s->mem->data + req->local.spans[0].offset, sizeof(found));
	added = found - counter_start(r, !r->side);
	turn = added / COUNTER_STEP;
	if (added % COUNTER_STEP || turn >= r->plan.sides[!r->side].counter_adds)
		fail("wrong bytes in a fetch-and-add's result: the counter is never 0x%" PRIx64,
		     found);
	if (r->counter_seen[turn])
		fail("two fetch-and-adds both found the counter at 0x%" PRIx64, found);
	r->counter_seen[turn] = true;
	memory_accept(r->s->mem, &req->local);
}

static void tally_request(const struct request *req)
{
	tally_add(opcodes[req->opcode].tally, 1);
	tally_add(TALLY_inline_data, !!(req->flags & IBV_SEND_INLINE));
	tally_add(TALLY_several_sges, req->local.count > 1);
	tally_add(TALLY_unsignalled, !(req->flags & IBV_SEND_SIGNALED));
	tally_add(TALLY_fenced, !!(req->flags & IBV_SEND_FENCE));
	if (req->phase != PHASE_TRANSFER)
		return;
	tally_add(TALLY_empty_messages, !req->length);
	tally_add(TALLY_megabyte_messages, req->length >= MIB);
	tally_add(TALLY_bytes, req->length);
}

static void succeed(struct round *r, const struct request *req)
{
	struct memory *mem = r->s->mem;

	if (req->on_counter) {
		check_counter(r, req);
	} else if (req->opcode == IBV_WR_RDMA_READ || request_is_atomic(req)) {
		memory_expect(mem, &req->local, req->pattern);
		memory_verify(mem, &req->local,
			      request_is_atomic(req) ? "an atomic's result" : "a READ's result");
	} else if (request_has_payload(req)) {
		/* If the device still reads the source, the peer will see this. */
		memory_verify(mem, &req->local, "a request's source");
		memory_fill(mem, &req->local, ~req->pattern);
	}
	tally_request(req);
}

static struct request *take_oldest(struct round *r, struct conn *conn, uint64_t wr_id)
{
	struct request *req = conn->oldest;

	if (req == conn->unposted)
		fail("request %" PRIu64 " of QP %u completed, and is not outstanding", wr_id,
		     conn->qpn);
	conn->oldest = req->next;
	conn->sq_used--;
	r->requests_left[req->phase]--;
	r->signalled_out -= !!(req->flags & IBV_SEND_SIGNALED);
	return req;
}

/*
 * After the first error everything is flushed, with one exception. A fatal NAK can overtake a lost
 * response: the request that awaits it is flushed, and the refused one keeps its own status.
 */
static void check_failure(struct conn *conn, const struct request *req, enum ibv_wc_status status)
{
	bool refused = status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_REM_OP_ERR;
	bool awaits_response = req->opcode == IBV_WR_RDMA_READ || request_is_atomic(req) ||
			       req->opcode == IBV_WR_ATOMIC_WRITE;

	if (!conn->sq_failed)
		conn->lost_response = status == IBV_WC_WR_FLUSH_ERR && awaits_response;
	else if (refused && conn->lost_response)
		conn->lost_response = false;
	else if (status != IBV_WC_WR_FLUSH_ERR)
		fail("QP %u has failed, and a later request ended with '%s'", conn->qpn,
		     ibv_wc_status_str(status));
	conn->sq_failed = true;
}

void complete_send(struct round *r, const struct ibv_wc *wc)
{
	struct request *req, *earlier;
	struct conn *conn;

	if (wc->wr_id >= r->plan.request_count || r->plan.requests[wc->wr_id].side != r->side)
		fail("a completion has the unknown wr_id 0x%" PRIx64, wc->wr_id);
	req = &r->plan.requests[wc->wr_id];
	conn = &r->s->conns[req->qp];
	if (wc->qp_num != conn->qpn)
		fail("a request of QP %u completed on QP %u", conn->qpn, wc->qp_num);

	while ((earlier = take_oldest(r, conn, wc->wr_id)) != req) {
		if (earlier->flags & IBV_SEND_SIGNALED || conn->sq_failed)
			fail("request %" PRIu64 " of QP %u completed out of order", wc->wr_id,
			     conn->qpn);
		succeed(r, earlier);
	}
	if (conn->sq_failed || wc->status) {
		check_failure(conn, req, wc->status);
		complete_with_error(r, wc);
		return;
	}
	if (!(req->flags & IBV_SEND_SIGNALED))
		fail("the unsignalled request %" PRIu64 " of QP %u has a completion", wc->wr_id,
		     conn->qpn);
	if ((int)wc->opcode != opcodes[req->opcode].wc_opcode)
		fail("a request with opcode %d completed with opcode %d", req->opcode, wc->opcode);
	if ((req->opcode == IBV_WR_RDMA_READ || request_is_atomic(req)) &&
	    wc->byte_len != req->length)
		fail("a request for %u bytes completed with %u", req->length, wc->byte_len);
	succeed(r, req);
	post_sends(r, conn);
}

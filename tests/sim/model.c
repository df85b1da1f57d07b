// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a program may rely on when it sees a completion. */
#include <endian.h>
#include <errno.h>

#include "tests/sim/sim.h"

/* Whether the pieces hold len bytes of content, from offset on. */
static bool hold(const struct host *host, struct buffer *const *pieces, uint32_t offset,
		 const uint8_t *content, uint32_t len)
{
	for (; len; pieces++) {
		uint32_t skip = min(offset, (*pieces)->len), part = min(len, (*pieces)->len - skip);

		if (memcmp(buffer_bytes(host, *pieces) + skip, content, part) != 0)
			return false;
		offset -= skip;
		content += part;
		len -= part;
	}
	return true;
}

static bool has_landed(const struct host *host, const struct request *write)
{
	return hold(host, &write->remote, 0, write->content, write->length);
}

static bool asks_for_persistence(const struct request *req)
{
	return req->opcode == WR_FLUSH && req->feth.types & XROCE_FLUSH_PERSISTENT;
}

/* Each FLUSH that asks for it comes here once, in order, and after the WRITEs before it. */
int persist(struct qp *qp, const struct key *region)
{
	struct endpoint *ep = endpoint_of(qp);
	struct request *req;

	check(region == &ep->host->region);
	do {
		check(ep->persisted < ep->peer->fetched);
		req = &ep->peer->requests[ep->persisted++];
		check(!opcode_is(is_write, req->opcode) || has_landed(ep->host, req));
	} while (!asks_for_persistence(req));
	check(req->fault != FAULT_RKEY);
	req->persisted = true;
	sim.persists++;
	return req->fault == FAULT_STORAGE ? -EIO : 0;
}

static void check_failure(struct endpoint *ep, const struct request *req)
{
	static const enum ibv_wc_status expected[FAULTS] = {
		[FAULT_LKEY] = IBV_WC_LOC_PROT_ERR,
		[FAULT_LOCAL_UNMAPPED] = IBV_WC_LOC_PROT_ERR,
		[FAULT_RKEY] = IBV_WC_REM_ACCESS_ERR,
		[FAULT_REMOTE_UNMAPPED] = IBV_WC_REM_OP_ERR,
		[FAULT_SHORT_RECEIVE] = IBV_WC_REM_INV_REQ_ERR,
		[FAULT_NOT_INLINE] = IBV_WC_LOC_QP_OP_ERR,
		[FAULT_STORAGE] = IBV_WC_REM_OP_ERR,
	};

	check(ep->may_fail && ep->qp.attr.state >= XROCE_QPS_SQE);
	if (req->status == IBV_WC_RETRY_EXC_ERR)
		/* A mistake is not blamed on the network. */
		check(!ep->faulty || sim.harsh);
	else if (req->status == IBV_WC_WR_FLUSH_ERR)
		/* Unless packets are lost, the first error is that of the request at fault. */
		check(ep->send_failed || !ep->faulty || !sim.perfect);
	else if (req->status == IBV_WC_RNR_RETRY_EXC_ERR)
		check(ep->qp.attr.rnr_retry < 7);
	else
		check(req->status == expected[req->fault]);
	/* Only flushes follow an error, and only flushes come before one. */
	if (req->status != IBV_WC_WR_FLUSH_ERR && ep->send_failed)
		for (const struct request *before = ep->requests; before < req; before++)
			check(!before->status || before->status == IBV_WC_WR_FLUSH_ERR);
	ep->send_failed = true;
}

static void check_success(struct endpoint *ep, const struct request *req)
{
	check(!req->fault && !ep->send_failed);
	check(!ep->drained || ep->completed < ep->drain_limit);
	if (opcode_is(is_local, req->opcode)) {
		ep->window_state = req->opcode == IBV_WR_BIND_MW ? WINDOW_BOUND : WINDOW_FREE;
		check(ep->window.valid == (ep->window_state == WINDOW_BOUND));
	}
	if (req->to_group)
		multicast_sent();
	else if (!is_reliable(ep))
		ep->peer->datagrams_due += opcode_is(uses_receive, req->opcode);
	if (!is_reliable(ep))
		return;
	check(req->persisted == asks_for_persistence(req));
	sim.flushes += req->opcode == WR_FLUSH;
	sim.atomic_writes += req->opcode == IBV_WR_ATOMIC_WRITE;
	if (opcode_is(uses_receive, req->opcode))
		check(ep->peer->delivered > ep->completed);
	if (opcode_is(is_write, req->opcode)) {
		check(has_landed(ep->peer->host, req));
		req->remote->writable = false;
	}
	if (opcode_is(awaits_response, req->opcode) && req->num_sge)
		check(hold(ep->host, req->local, 0, req->content, req->length));
}

/* The buffers are the program's again. It wipes those that it has no more use for. */
static void take_back(struct endpoint *ep, const struct request *req)
{
	for (uint32_t i = 0; i < req->num_sge; i++) {
		if (!req->local[i]->writable && !req->after)
			memset(buffer_bytes(ep->host, req->local[i]), 0, req->local[i]->len);
		req->local[i]->writable = false;
	}
}

bool complete_send(struct qp *qp, const struct ib_uverbs_wc *wc)
{
	struct endpoint *ep = endpoint_of(qp);
	struct request *req = &ep->requests[ep->completed];

	check(ep->completed < ep->fetched && (!wc || wc->wr_id == ep->completed));
	req->status = wc ? wc->status : IBV_WC_SUCCESS;
	req->completed_at = sim.now;
	check(!!wc == (req->status || qp->config.signal_all || req->flags & IBV_SEND_SIGNALED));
	if (req->status)
		check_failure(ep, req);
	else
		check_success(ep, req);
	take_back(ep, req);
	ep->completed++;
	sim.activity++;
	return true;
}

static bool matches(const struct endpoint *ep, const struct request *req,
		    const struct ib_uverbs_wc *wc, bool solicited)
{
	uint32_t grh = ep->qp.config.service == XROCE_SERVICE_UD ? GRH_LEN : 0;
	bool is_send = opcode_is(is_send, req->opcode);
	uint32_t flags = req->opcode == IBV_WR_SEND_WITH_INV ? IBV_WC_WITH_INV
			 : req->opcode == IBV_WR_SEND	     ? 0
							     : IBV_WC_WITH_IMM;
	uint32_t immediate =
		flags == IBV_WC_WITH_IMM ? be32toh(wc->ex.imm_data) : wc->ex.invalidate_rkey;

	return opcode_is(uses_receive, req->opcode) && wc->byte_len == grh + req->length &&
	       wc->opcode == (is_send ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM) &&
	       wc->wc_flags == (flags | (grh ? IBV_WC_GRH : 0)) &&
	       (!flags || immediate == req->immediate) &&
	       solicited == !!(req->flags & IBV_SEND_SOLICITED) &&
	       (is_send ? hold(ep->host, ep->receives[wc->wr_id].local, grh, req->content,
			       req->length)
			: has_landed(ep->host, req));
}

/* On RC it is the next message, and every WRITE before it has landed. */
static void check_next_message(struct endpoint *ep, const struct ib_uverbs_wc *wc, bool solicited)
{
	const struct request *req;

	do {
		check(ep->delivered < ep->peer->fetched);
		req = &ep->peer->requests[ep->delivered++];
		check(!opcode_is(is_write, req->opcode) || has_landed(ep->host, req));
	} while (!opcode_is(uses_receive, req->opcode));
	check(matches(ep, req, wc, solicited));
	if (req->opcode == IBV_WR_SEND_WITH_INV) {
		check(!ep->window.valid);
		ep->window_state = WINDOW_FREE;
	}
}

/* The two addresses end the GRH, or the IPv4 header that stands at its end. */
static bool grh_names(const struct endpoint *ep, const struct ib_uverbs_wc *wc,
		      const union xroce_gid *source, const union xroce_gid *destination)
{
	struct buffer *const *pieces = ep->receives[wc->wr_id].local;
	uint32_t len = gid_is_ipv4(source) ? 4 : sizeof(*source), skip = sizeof(*source) - len;

	return hold(ep->host, pieces, GRH_LEN - 2 * len, source->raw + skip, len) &&
	       hold(ep->host, pieces, GRH_LEN - len, destination->raw + skip, len);
}

/* On UC and UD it is one of those sent, whole; and a later one, if the link keeps order. */
static void check_any_message(struct endpoint *ep, const struct endpoint *from, bool to_group,
			      const struct ib_uverbs_wc *wc, bool solicited)
{
	uint32_t *next = to_group ? &ep->heard[from - sim.endpoints] : &ep->delivered;
	uint32_t index = sim.in_order ? *next : 0;

	for (;; index++) {
		check(index < from->fetched);
		if (from->requests[index].to_group == to_group &&
		    matches(ep, &from->requests[index], wc, solicited))
			break;
	}
	*next = index + 1;
}

static void check_datagram(struct endpoint *ep, const struct ib_uverbs_wc *wc, bool solicited)
{
	union xroce_gid group = multicast_gid();
	const struct endpoint *from;
	bool to_group;

	check(wc->src_qp - FIRST_QPN < sim.endpoint_count);
	from = &sim.endpoints[wc->src_qp - FIRST_QPN];
	to_group = grh_names(ep, wc, &from->host->gid, &group);
	if (to_group)
		check(ep->is_member && from < sim.endpoints + SIM_MEMBERS);
	else
		check(from == ep->peer && grh_names(ep, wc, &from->host->gid, &ep->host->gid));
	check_any_message(ep, from, to_group, wc, solicited);
	sim.multicasts += to_group;
}

bool complete_recv(struct qp *qp, const struct ib_uverbs_wc *wc, bool solicited)
{
	struct endpoint *ep = endpoint_of(qp);
	struct receive *receive = &ep->receives[ep->recv_completed];

	check(ep->recv_completed < ep->recv_fetched && wc->wr_id == ep->recv_completed);
	check(wc->qp_num == qp_number(qp) && !ep->took_last_wqe);
	if (wc->status)
		check(ep->may_fail && qp->attr.state == XROCE_QPS_ERR);
	else if (is_reliable(ep))
		check_next_message(ep, wc, solicited);
	else if (qp->config.service == XROCE_SERVICE_UD)
		check_datagram(ep, wc, solicited);
	else
		check_any_message(ep, ep->peer, false, wc, solicited);
	if (has_srq(ep)) {
		ep->host->srq.completed++;
		sim.srq_receives += !wc->status;
		sim.srq_flushes += !!wc->status;
	}
	for (uint32_t i = 0; i < receive->num_sge; i++)
		receive->local[i]->writable = false;
	receive->status = wc->status;
	ep->recv_completed++;
	sim.activity++;
	return true;
}

void check_outcome(struct endpoint *ep)
{
	const struct qp_counters *counters = &ep->qp.counters;

	check(ep->completed == ep->posted);
	if (ep->qp.attr.state == XROCE_QPS_ERR)
		check(ep->may_fail);
	if (!ep->send_failed)
		check(hold(ep->peer->host, &ep->word, 0, (const uint8_t *)&ep->word_value,
			   ATOMIC_SIZE));
	if (!sim.perfect || ep->may_fail || ep->early)
		return;
	/* Timers would hide a lost wake-up or a missing ACK, so here none may have been needed. */
	check(!counters->timeouts && !counters->probes);
	check(!counters->retransmissions && !counters->naks_sent);
	if (!is_reliable(ep) && !counters->rx_discards)
		check(ep->recv_completed == ep->datagrams_due);
}

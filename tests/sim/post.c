// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Giving requests their buffers, and working out beforehand what each must do. */
#include "tests/sim/sim.h"

#define UNKNOWN_KEY 0xdead00

uint32_t unreliable_limit(const struct endpoint *ep)
{
	return ep->qp.config.service == XROCE_SERVICE_UD ? ep->mtu : 4 * ep->mtu;
}

/* Pieces of any length, 0 included, that often continue the buffer before them. */
static void split(struct host *host, struct buffer **pieces, uint32_t count, uint32_t length)
{
	for (uint32_t i = 0; i < count; i++) {
		uint32_t len = i + 1 < count ? below(length + 1) : length;

		pieces[i] = buffer_create(host, len, below(3));
		length -= len;
	}
}

static void prepare_local(struct endpoint *ep, struct request *req)
{
	const uint8_t *content = req->content;

	if (req->after && req->opcode != IBV_WR_RDMA_READ) {
		req->num_sge = req->after->num_sge;
		memcpy(req->local, req->after->local, sizeof(req->local));
		return;
	}
	req->num_sge = req->flags & IBV_SEND_INLINE ? 0 : max(req->num_sge, !!req->length);
	split(ep->host, req->local, req->num_sge, req->length);
	for (uint32_t i = 0; i < req->num_sge; content += req->local[i++]->len) {
		struct buffer *piece = req->local[i];

		piece->unmapped = req->fault == FAULT_LOCAL_UNMAPPED && piece->len &&
				  content + piece->len == req->content + req->length;
		piece->writable = opcode_is(awaits_response, req->opcode);
		if (!piece->writable)
			memcpy(buffer_bytes(ep->host, piece), content, piece->len);
	}
}

static void prepare_remote(struct host *host, struct request *req)
{
	if (req->after && req->opcode == IBV_WR_RDMA_READ) {
		req->remote = req->after->remote;
		return;
	}
	req->remote = buffer_create(host, req->length, below(2));
	req->remote->unmapped = req->fault == FAULT_REMOTE_UNMAPPED;
	if (req->opcode == IBV_WR_RDMA_READ) {
		memcpy(buffer_bytes(host, req->remote), req->content, req->length);
	} else {
		req->remote->writable = true;
		req->remote->content = req->content;
	}
}

/* Each result depends on all those before, so none can be skipped, repeated or reordered. */
static void prepare_atomic(struct endpoint *ep, struct request *req)
{
	req->length = ATOMIC_SIZE;
	req->remote = ep->word;
	req->original = ep->word_value;
	req->content = (const uint8_t *)&req->original;
	req->swap = prng_next(&sim.random);
	req->compare_add = ep->word_value + below(2);
	if (req->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		ep->word_value += ++req->compare_add;
	else if (req->opcode == IBV_WR_ATOMIC_WRITE || req->compare_add == ep->word_value)
		ep->word_value = req->swap;
	if (req->opcode == IBV_WR_ATOMIC_WRITE) {
		req->flags |= req->fault == FAULT_NOT_INLINE ? 0 : IBV_SEND_INLINE;
		req->content = (const uint8_t *)&req->swap;
	}
}

/* The range is that of the WRITE before it, if there is one. */
static void prepare_flush(struct endpoint *ep, struct request *req)
{
	bool follows_write = ep->posted && opcode_is(is_write, req[-1].opcode);

	req->remote = follows_write ? req[-1].remote : ep->word;
}

static void prepare_keys(struct endpoint *ep, struct request *req)
{
	struct endpoint *peer = ep->peer;

	req->rkey = req->fault == FAULT_RKEY ? UNKNOWN_KEY
		    : req->through_window    ? peer->window.value
					     : peer->host->region.value;
	if (req->through_window)
		peer->window_state = WINDOW_IN_USE;
	if (req->opcode == IBV_WR_SEND_WITH_INV) {
		req->immediate = peer->window.value;
		peer->window_state = WINDOW_CHANGING;
	} else if (opcode_is(is_local, req->opcode)) {
		req->immediate = ep->window.value + (req->opcode == IBV_WR_BIND_MW);
		ep->window_state = WINDOW_CHANGING;
	}
}

struct request *post_send(struct endpoint *ep, struct request request)
{
	struct request *req = &ep->requests[ep->posted];

	check(ep->posted < SIM_REQUESTS && request.length <= SIM_MESSAGE);
	*req = request;
	req->immediate = prng_next(&sim.random);
	req->content = req->after ? req->after->content : random_content();
	if (req->after)
		req->length = req->after->length;
	if (req->opcode == IBV_WR_RDMA_READ || opcode_is(is_write, req->opcode))
		prepare_remote(ep->peer->host, req);
	else if (req->opcode == WR_FLUSH)
		prepare_flush(ep, req);
	else if (opcode_is(is_on_one_word, req->opcode))
		prepare_atomic(ep, req);
	prepare_local(ep, req);
	prepare_keys(ep, req);
	if (req->fault)
		ep->faulty = ep->may_fail = ep->peer->may_fail = true;
	if (req->to_group)
		multicast_post_receives();
	ep->posted++;
	qp_doorbell(&ep->qp);
	return req;
}

static uint32_t receive_length(const struct endpoint *ep, const struct request *req)
{
	if (!is_reliable(ep))
		return GRH_LEN + unreliable_limit(ep);
	if (req->fault == FAULT_SHORT_RECEIVE)
		return below(req->length);
	return (opcode_is(is_send, req->opcode) ? req->length : 0) + below(2) * 5;
}

void receive_init(struct receive *receive, struct host *host, uint32_t length)
{
	receive->num_sge = 1 + below(SIM_SGES);
	split(host, receive->local, receive->num_sge, length);
	for (uint32_t i = 0; i < receive->num_sge; i++)
		receive->local[i]->writable = true;
}

void post_receive(struct endpoint *ep, uint32_t length)
{
	if (has_srq(ep))
		return;
	check(ep->recv_posted < SIM_REQUESTS);
	receive_init(&ep->receives[ep->recv_posted++], ep->host, length);
	/* As in the library, a receive rings only to be flushed. */
	if (ep->qp.attr.state == XROCE_QPS_ERR)
		qp_doorbell(&ep->qp);
}

void post_receives(struct endpoint *ep, uint32_t count)
{
	for (; count && ep->served < ep->peer->posted; ep->served++) {
		const struct request *req = &ep->peer->requests[ep->served];

		if (!opcode_is(uses_receive, req->opcode) || req->to_group)
			continue;
		post_receive(ep, receive_length(ep, req));
		count--;
	}
}

static void describe(struct ibv_sge *sge, struct buffer *const *pieces, uint32_t count,
		     uint32_t lkey)
{
	for (uint32_t i = 0; i < count; i++)
		sge[i] = (struct ibv_sge){ buffer_iova(pieces[i]), pieces[i]->len, lkey };
}

static void describe_target(const struct endpoint *ep, const struct request *req,
			    struct send_wqe *wqe)
{
	const struct key *region = &ep->host->region;

	if (ep->qp.config.service == XROCE_SERVICE_UD) {
		wqe->ud.ah = req->to_group ? SIM_GROUP_AH : 0;
		wqe->ud.qpn = qp_number(&ep->peer->qp);
		wqe->ud.qkey = SIM_QKEY;
	} else if (req->opcode == IBV_WR_BIND_MW) {
		wqe->bind = (struct window_bind){ region->iova,	  region->length,
						  region->value,  ep->window.value,
						  req->immediate, ep->qp.attr.access };
	} else if (req->remote) {
		wqe->remote.addr = buffer_iova(req->remote);
		wqe->remote.rkey = req->rkey;
		wqe->remote.compare_add = req->compare_add;
		wqe->remote.swap = req->swap;
		wqe->remote.feth = req->feth;
		wqe->length = req->opcode == WR_FLUSH ? req->remote->len : 0;
	}
}

bool fetch_send(struct qp *qp, struct send_wqe *wqe)
{
	struct endpoint *ep = endpoint_of(qp);
	const struct request *req = &ep->requests[ep->fetched];

	if (ep->fetched == ep->posted)
		return false;
	*wqe = (struct send_wqe){ .wr_id = ep->fetched++,
				  .opcode = req->opcode,
				  .flags = req->flags,
				  .num_sge = req->num_sge,
				  .immediate = req->immediate };
	describe_target(ep, req, wqe);
	describe(wqe->sge, req->local, req->num_sge,
		 req->fault == FAULT_LKEY ? UNKNOWN_KEY : ep->host->region.value);
	if (req->flags & IBV_SEND_INLINE) {
		wqe->length = req->length;
		memcpy(wqe_inline_data(wqe), req->content, req->length);
	}
	return true;
}

bool fetch_recv(struct qp *qp, struct recv_wqe *wqe)
{
	struct endpoint *ep = endpoint_of(qp);
	const struct receive *receive = &ep->receives[ep->recv_fetched];

	if (has_srq(ep))
		srq_take(ep);
	ep->found_no_receive = ep->recv_fetched == ep->recv_posted;
	if (ep->found_no_receive)
		return false;
	*wqe = (struct recv_wqe){ .wr_id = ep->recv_fetched++, .num_sge = receive->num_sge };
	describe(wqe->sge, receive->local, receive->num_sge,
		 has_srq(ep) ? ep->host->srq.region.value : ep->host->region.value);
	return true;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Making, connecting and destroying QPs. */
#include "tests/sim/sim.h"

static void event(struct qp *qp, enum ibv_event_type type)
{
	struct endpoint *ep = endpoint_of(qp);

	if (type == IBV_EVENT_COMM_EST) {
		check(qp->attr.state == XROCE_QPS_RTR && !ep->session.data_arrived);
		ep->session.data_arrived = true;
		return;
	}
	if (type == IBV_EVENT_QP_LAST_WQE_REACHED) {
		check(has_srq(ep) && qp->attr.state == XROCE_QPS_ERR && !ep->took_last_wqe);
		check(ep->recv_completed == ep->recv_posted);
		ep->took_last_wqe = true;
		return;
	}
	if (type != IBV_EVENT_SQ_DRAINED) {
		check(ep->may_fail);
		return;
	}
	check(!ep->drained && qp->attr.state == XROCE_QPS_SQD);
	ep->drained = true;
	ep->drain_limit = ep->completed;
}

static void state_changed(struct qp *qp, enum xroce_qp_state old)
{
	endpoint_of(qp)->drained = false;
}

/* sim_fail() prints the text that the QP keeps. */
static void ignore_text(struct qp *qp, const char *text)
{
}

static const struct path *find_ah(struct qp *qp, uint32_t ah, uint32_t *mtu)
{
	static struct path to_group;
	const struct endpoint *ep = endpoint_of(qp);

	*mtu = ep->mtu;
	if (ah != SIM_GROUP_AH)
		return &ep->path;
	to_group = ep->path;
	to_group.flow.dgid = multicast_gid();
	return &to_group;
}

static const struct qp_ops ops = {
	.fetch_send = fetch_send,
	.fetch_recv = fetch_recv,
	.complete_send = complete_send,
	.complete_recv = complete_recv,
	.event = event,
	.state_changed = state_changed,
	.failed = ignore_text,
	.remarked = ignore_text,
	.find_ah = find_ah,
	.persist = persist,
};

struct connection connection_defaults(void)
{
	return (struct connection){
		.service = XROCE_SERVICE_RC,
		.depth = SIM_REQUESTS,
		.signal_all = true,
		.attr = { .mtu = 1024,
			  .access = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
				    IBV_ACCESS_REMOTE_ATOMIC | ACCESS_FLUSH,
			  .qkey = SIM_QKEY,
			  .max_rd_atomic = 16,
			  .max_dest_rd_atomic = 16,
			  .min_rnr_timer = 12,
			  .timeout = 14,
			  .retry_cnt = 7,
			  .rnr_retry = 7 },
	};
}

static struct endpoint *create(struct host *host, const struct connection *connection,
			       bool with_srq)
{
	uint32_t qpn = FIRST_QPN + sim.endpoint_count;
	struct endpoint *ep = &sim.endpoints[sim.endpoint_count++];
	struct qp_config config = {
		.ops = &ops,
		.engine = &host->engine,
		.mem = &host->memory,
		.keys = { &host->keys, host, qpn },
		.recv_pd = with_srq ? (void *)&host->srq : host,
		.has_srq = with_srq,
		.service = connection->service,
		.signal_all = connection->signal_all,
		.send_depth = connection->depth,
		.max_send_sge = SIM_SGES,
		.max_inline = SIM_INLINE,
		.recv_depth = with_srq ? 0 : SIM_REQUESTS,
		.max_recv_sge = SIM_SGES,
	};

	check(sim.endpoint_count <= SIM_ENDPOINTS);
	*ep = (struct endpoint){ .host = host,
				 .mtu = connection->attr.mtu,
				 .window = {
					 .value = qpn << 8, .type = KEY_WINDOW_2, .pd = host } };
	check(!qp_init(&ep->qp, &config) && !key_insert(&host->keys, &ep->window));
	if (with_srq)
		srq_start(host);
	return ep;
}

static void introduce(struct endpoint *ep, struct endpoint *peer)
{
	ep->peer = peer;
	ep->word = buffer_create(peer->host, ATOMIC_SIZE, false);
	ep->word->writable = true;
	ep->path.flow =
		(struct flow){ .sgid = ep->host->gid, .dgid = peer->host->gid, .hop_limit = 64 };
}

struct endpoint *endpoint_pair(uint32_t a, uint32_t b, const struct connection *connection)
{
	struct endpoint *near = create(&sim.hosts[a], connection, connection->has_srq[0]);
	struct endpoint *far = create(&sim.hosts[b], connection, connection->has_srq[1]);

	introduce(near, far);
	introduce(far, near);
	return near;
}

void endpoint_raise(struct endpoint *ep, const struct qp_attr *attr, enum xroce_qp_state state)
{
	bool connected = ep->qp.config.service != XROCE_SERVICE_UD, rc = is_reliable(ep);
	const uint32_t masks[] = {
		[XROCE_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				   (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY),
		[XROCE_QPS_RTR] =
			(connected ? IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN
				   : 0) |
			(rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0),
		[XROCE_QPS_RTS] =
			IBV_QP_SQ_PSN | (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
							 IBV_QP_MAX_QP_RD_ATOMIC
					    : 0),
	};
	struct qp_attr next = *attr;

	next.path = ep->path;
	for (next.state = ep->qp.attr.state + 1; next.state <= state; next.state++)
		check(!qp_modify(&ep->qp, &next, IBV_QP_STATE | masks[next.state]));
}

struct endpoint *endpoint_connect(uint32_t a, uint32_t b, const struct connection *connection)
{
	struct endpoint *ep = endpoint_pair(a, b, connection);
	struct qp_attr out = connection->attr, back = out;

	out.dest_qpn = qp_number(&ep->peer->qp);
	back.dest_qpn = qp_number(&ep->qp);
	back.sq_psn = out.rq_psn;
	back.rq_psn = out.sq_psn;
	endpoint_raise(ep, &out, XROCE_QPS_RTS);
	endpoint_raise(ep->peer, &back, XROCE_QPS_RTS);
	return ep;
}

void endpoint_move(struct endpoint *ep, enum xroce_qp_state state)
{
	struct qp_attr attr = { .state = state, .notify_drained = true };
	uint32_t notify = state == XROCE_QPS_SQD ? IBV_QP_EN_SQD_ASYNC_NOTIFY : 0;

	check(!qp_modify(&ep->qp, &attr, IBV_QP_STATE | notify));
}

static void wind_up(struct endpoint *ep)
{
	ep->may_fail = true;
	endpoint_move(ep, XROCE_QPS_ERR);
	check(ep->completed == ep->posted && ep->recv_completed == ep->recv_posted);
	check(ep->took_last_wqe == has_srq(ep));
#define ADD(name, meaning) sim.totals.name += ep->qp.counters.name;
	XROCE_QP_COUNTERS(ADD)
#undef ADD
	ep->qp.counters = (struct qp_counters){ 0 };
}

static void reset_one(struct endpoint *ep)
{
	size_t kept = offsetof(struct endpoint, session);

	wind_up(ep);
	endpoint_move(ep, XROCE_QPS_RESET);
	/* Nothing of the old connection may land from now on. */
	for (uint32_t i = 0; i < ep->posted; i++)
		if (ep->requests[i].remote)
			ep->requests[i].remote->writable = false;
	memset((char *)ep + kept, 0, sizeof(*ep) - kept);
	ep->window_state = ep->window.valid ? WINDOW_BOUND : WINDOW_FREE;
	introduce(ep, ep->peer);
}

void endpoint_reset(struct endpoint *ep)
{
	reset_one(ep);
	reset_one(ep->peer);
	sim.resets++;
}

void endpoint_destroy(struct endpoint *ep)
{
	wind_up(ep);
	qp_destroy(&ep->qp);
}

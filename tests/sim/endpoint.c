// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Making, connecting and destroying QPs. */
#include "tests/sim/sim.h"

static void event(struct qp *qp, enum ibv_event_type type)
{
	struct endpoint *ep = endpoint_of(qp);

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

static const struct path *find_ah(struct qp *qp, uint32_t ah, uint32_t *mtu)
{
	*mtu = endpoint_of(qp)->mtu;
	return &endpoint_of(qp)->path;
}

static const struct qp_ops ops = {
	.fetch_send = fetch_send,
	.fetch_recv = fetch_recv,
	.complete_send = complete_send,
	.complete_recv = complete_recv,
	.event = event,
	.state_changed = state_changed,
	.find_ah = find_ah,
};

struct connection connection_defaults(void)
{
	return (struct connection){
		.service = XROCE_SERVICE_RC,
		.depth = SIM_REQUESTS,
		.signal_all = true,
		.attr = { .mtu = 1024,
			  .access = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
				    IBV_ACCESS_REMOTE_ATOMIC,
			  .qkey = SIM_QKEY,
			  .max_rd_atomic = 16,
			  .max_dest_rd_atomic = 16,
			  .min_rnr_timer = 12,
			  .timeout = 14,
			  .retry_cnt = 7,
			  .rnr_retry = 7 },
	};
}

static struct endpoint *create(struct host *host, const struct connection *connection)
{
	uint32_t qpn = FIRST_QPN + sim.endpoint_count;
	struct endpoint *ep = &sim.endpoints[sim.endpoint_count++];
	struct qp_config config = {
		.ops = &ops,
		.engine = &host->engine,
		.mem = &host->memory,
		.keys = { &host->keys, host, qpn },
		.recv_pd = host,
		.service = connection->service,
		.signal_all = connection->signal_all,
		.send_depth = connection->depth,
		.max_send_sge = SIM_SGES,
		.max_inline = SIM_INLINE,
		.recv_depth = SIM_REQUESTS,
		.max_recv_sge = SIM_SGES,
	};

	check(sim.endpoint_count <= SIM_ENDPOINTS);
	*ep = (struct endpoint){ .host = host,
				 .mtu = connection->attr.mtu,
				 .window = {
					 .value = qpn << 8, .type = KEY_WINDOW_2, .pd = host } };
	check(!qp_init(&ep->qp, &config) && !key_insert(&host->keys, &ep->window));
	return ep;
}

static void start(struct endpoint *ep, struct endpoint *peer, struct qp_attr attr)
{
	bool connected = ep->qp.config.service != XROCE_SERVICE_UD, rc = is_reliable(ep);
	const uint32_t masks[] = {
		IBV_QP_PKEY_INDEX | IBV_QP_PORT | (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY),
		(connected ? IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN : 0) |
			(rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0),
		IBV_QP_SQ_PSN | (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
						 IBV_QP_MAX_QP_RD_ATOMIC
				    : 0),
	};

	ep->peer = peer;
	ep->word = buffer_create(peer->host, ATOMIC_SIZE, false);
	ep->word->writable = true;
	ep->path.flow =
		(struct flow){ .sgid = ep->host->gid, .dgid = peer->host->gid, .hop_limit = 64 };
	attr.path = ep->path;
	attr.dest_qpn = qp_number(&peer->qp);
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		attr.state = XROCE_QPS_INIT + i;
		check(!qp_modify(&ep->qp, &attr, IBV_QP_STATE | masks[i]));
	}
}

struct endpoint *endpoint_connect(uint32_t a, uint32_t b, const struct connection *connection)
{
	struct endpoint *near = create(&sim.hosts[a], connection);
	struct endpoint *far = create(&sim.hosts[b], connection);
	struct qp_attr back = connection->attr;

	back.sq_psn = connection->attr.rq_psn;
	back.rq_psn = connection->attr.sq_psn;
	start(near, far, connection->attr);
	start(far, near, back);
	return near;
}

void endpoint_move(struct endpoint *ep, enum xroce_qp_state state)
{
	struct qp_attr attr = { .state = state, .notify_drained = true };
	uint32_t notify = state == XROCE_QPS_SQD ? IBV_QP_EN_SQD_ASYNC_NOTIFY : 0;

	check(!qp_modify(&ep->qp, &attr, IBV_QP_STATE | notify));
}

void endpoint_destroy(struct endpoint *ep)
{
	ep->may_fail = true;
	endpoint_move(ep, XROCE_QPS_ERR);
	check(ep->recv_completed == ep->recv_posted);
#define ADD(name, meaning) sim.totals.name += ep->qp.counters.name;
	XROCE_QP_COUNTERS(ADD)
#undef ADD
	qp_destroy(&ep->qp);
}

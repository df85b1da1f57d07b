// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "session.h"

#include <inttypes.h>
#include <stdlib.h>

#include "random.h"
#include "report.h"
#include "round.h"

#define GID_INDEX_IPV4 1
#define GID_INDEX_IPV6 2
/* 1.07 s. Eight of them outlast every stop and outage that the driver causes. */
#define ACK_TIMEOUT 18
#define PSN_MASK    0xffffff

struct greeting {
	union ibv_gid gid;
	uint32_t window_keys[WINDOWS];
};

static void create_qp(struct session *s, struct conn *conn)
{
	const struct shape *shape = &s->shape;
	struct ibv_qp_init_attr_ex init = {
		.qp_type = shape->type,
		.send_cq = s->cq,
		.recv_cq = s->cq,
		.srq = s->srq,
		.cap = { shape->sq_depth, s->srq ? 0 : shape->rq_depth, MAX_SGE, MAX_SGE,
			 MAX_INLINE },
		.pd = s->pd,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
	};

	if (shape->type == IBV_QPT_RC) {
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		init.send_ops_flags = IBV_QP_EX_WITH_ATOMIC_WRITE;
	}
	check(conn->qp = ibv_create_qp_ex(s->pd->context, &init));
	conn->qpn = conn->qp->qp_num;
}

static void create_objects(struct session *s)
{
	const struct shape *shape = &s->shape;
	struct ibv_srq_init_attr srq = { .attr = { shape->rq_depth, MAX_SGE, 0 } };

	s->pd = shape->own_context ? device_open() : s->client->pd;
	if (shape->cq_events)
		check(s->channel = ibv_create_comp_channel(s->pd->context));
	check(s->cq = ibv_create_cq(s->pd->context,
				    shape->qps * (shape->sq_depth + shape->rq_depth), NULL,
				    s->channel, 0));
	if (shape->srq)
		check(s->srq = ibv_create_srq(s->pd, &srq));
	for (int i = 0; i < WINDOWS; i++)
		check(s->windows[i] = ibv_alloc_mw(s->pd, IBV_MW_TYPE_2));
	check(s->conns = calloc(shape->qps, sizeof(*s->conns)));
	for (uint32_t i = 0; i < shape->qps; i++)
		create_qp(s, &s->conns[i]);
}

void session_destroy_qps(struct session *s)
{
	for (struct conn *conn = s->conns; conn < s->conns + s->shape.qps; conn++) {
		if (conn->qp)
			check_ok(ibv_destroy_qp(conn->qp));
		conn->qp = NULL;
	}
}

static void destroy_objects(struct session *s)
{
	session_destroy_qps(s);
	free(s->conns);
	if (s->ah)
		check_ok(ibv_destroy_ah(s->ah));
	for (int i = 0; i < WINDOWS; i++)
		if (s->windows[i])
			check_ok(ibv_dealloc_mw(s->windows[i]));
	if (s->srq)
		check_ok(ibv_destroy_srq(s->srq));
	check_ok(ibv_destroy_cq(s->cq));
	if (s->channel)
		check_ok(ibv_destroy_comp_channel(s->channel));
	if (s->shape.own_context)
		device_close(s->pd);
}

/* A quarter are about to wrap. */
static uint32_t choose_psn(struct session *s)
{
	return PSN_MASK -
	       random_between(&s->random, 0, random_chance(&s->random, 25) ? 100 : PSN_MASK);
}

static void connect_qp(struct session *s, struct conn *conn, const struct ibv_ah_attr *path)
{
	bool ud = s->shape.type == IBV_QPT_UD, rc = s->shape.type == IBV_QPT_RC;
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qkey = s->qkey,
		.qp_access_flags = ACCESS_REMOTE,
		.ah_attr = *path,
		.path_mtu = s->shape.mtu,
		.dest_qp_num = conn->remote_qpn,
		.max_rd_atomic = s->shape.rd_atomic,
		.max_dest_rd_atomic = s->shape.rd_atomic,
		.min_rnr_timer = 14,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	uint32_t psns[2];

	psns[0] = choose_psn(s);
	psns[1] = choose_psn(s);
	attr.sq_psn = psns[s->client->side];
	attr.rq_psn = psns[!s->client->side];

	attr.qp_state = IBV_QPS_INIT;
	check_ok(ibv_modify_qp(conn->qp, &attr,
			       IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				       (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)));
	attr.qp_state = IBV_QPS_RTR;
	check_ok(ibv_modify_qp(
		conn->qp, &attr,
		IBV_QP_STATE |
			(ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
			(rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0)));
	attr.qp_state = IBV_QPS_RTS;
	check_ok(ibv_modify_qp(conn->qp, &attr,
			       IBV_QP_STATE | IBV_QP_SQ_PSN |
				       (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
							IBV_QP_MAX_QP_RD_ATOMIC
					   : 0)));
}

static bool exchange_qpns(struct session *s)
{
	uint32_t count = s->shape.qps, *qpns = calloc(2 * count, sizeof(*qpns));
	bool answered;

	check(qpns);
	for (uint32_t i = 0; i < count; i++)
		qpns[i] = s->conns[i].qpn;
	answered = peer_exchange(s->peer, qpns, qpns + count, count * sizeof(*qpns));
	for (uint32_t i = 0; i < count; i++)
		s->conns[i].remote_qpn = qpns[count + i];
	free(qpns);
	return answered;
}

static bool connect_qps(struct session *s)
{
	struct ibv_ah_attr path = {
		.is_global = 1,
		.port_num = 1,
		.grh = { .sgid_index = s->shape.ipv6 ? GID_INDEX_IPV6 : GID_INDEX_IPV4,
			 .hop_limit = 64 },
	};
	struct greeting ours = { 0 }, theirs;

	check_ok(ibv_query_gid(s->pd->context, 1, path.grh.sgid_index, &ours.gid));
	for (int i = 0; i < WINDOWS; i++)
		ours.window_keys[i] = s->windows[i]->rkey;
	if (!peer_exchange(s->peer, &ours, &theirs, sizeof(ours)) || !exchange_qpns(s))
		return false;
	for (int i = 0; i < WINDOWS; i++) {
		s->window_keys[s->client->side][i] = ours.window_keys[i];
		s->window_keys[!s->client->side][i] = theirs.window_keys[i];
	}
	path.grh.dgid = theirs.gid;
	if (s->shape.type == IBV_QPT_UD)
		check(s->ah = ibv_create_ah(s->pd, &path));
	for (uint32_t i = 0; i < s->shape.qps; i++)
		connect_qp(s, &s->conns[i], &path);
	return true;
}

static void describe(const struct session *s, uint32_t round)
{
	const struct shape *shape = &s->shape;
	const char *type = shape->type == IBV_QPT_RC   ? "RC"
			   : shape->type == IBV_QPT_UC ? "UC"
						       : "UD";

	report_activity("round %u of %u of session %016" PRIx64 ": %u %s QPs, IPv%d, MTU %u%s%s%s",
			round, shape->rounds, s->seed, shape->qps, type, shape->ipv6 ? 6 : 4,
			shape_mtu_bytes(shape), shape->srq ? ", SRQ" : "",
			shape->cq_events ? ", CQ events" : "",
			shape->aborts ? ", the last round aborts" : "");
}

static void run_rounds(struct session *s)
{
	const struct shape *shape = &s->shape;

	for (uint32_t round = 1; round <= shape->rounds; round++) {
		describe(s, round);
		if (!round_run(s, shape->aborts && round == shape->rounds))
			return;
		tally_add(TALLY_rounds_with_1_qp, shape->qps == 1);
		tally_add(TALLY_rounds_with_2000_qps, shape->qps >= 2000);
		tally_add(TALLY_mtu_256 + shape->mtu - IBV_MTU_256, 1);
		tally_add(shape->ipv6 ? TALLY_ipv6 : TALLY_ipv4, 1);
		if (!session_has_time(s->client, s->peer))
			return;
	}
}

bool session_has_time(const struct client *client, struct peer *peer)
{
	bool ours = now() < client->deadline, theirs;

	return peer_exchange(peer, &ours, &theirs, sizeof(ours)) && ours && theirs;
}

void session_run(const struct client *client, struct peer *peer, struct memory *mem, uint64_t seed)
{
	struct session s = { client, peer, mem, .seed = seed, .random = seed };

	s.shape = shape_choose(&s.random, client->profile, client->max_mtu);
	s.qkey = random_between(&s.random, 1, INT32_MAX);
	describe(&s, 0);
	create_objects(&s);
	if (connect_qps(&s))
		run_rounds(&s);
	destroy_objects(&s);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "conn.h"

#include <endian.h>
#include <stdio.h>

static void create_qp(struct conn *c, const struct conn_options *options)
{
	uint32_t depth = options->depth ?: 64, sge = options->sge ?: 1;
	struct ibv_qp_init_attr init = {
		.qp_type = options->type ?: IBV_QPT_RC,
		.cap = { depth, depth, sge, sge, options->max_inline },
		.srq = options->srq,
		.sq_sig_all = options->signal_all,
	};

	/* Room for queues that the device has rounded up. */
	check(c->send_cq = ibv_create_cq(dev.context, 4 * depth, c, NULL, 0));
	check(c->recv_cq = ibv_create_cq(dev.context, options->recv_cqe ?: 4 * (int)depth, c,
					 options->channel, 0));
	init.send_cq = c->send_cq;
	init.recv_cq = c->recv_cq;
	check(c->qp = ibv_create_qp(dev.pd, &init));
	c->cap = init.cap;
}

static void learn_peer(struct conn *c)
{
	uint64_t values[] = { c->qp->qp_num, c->attr.sq_psn, be64toh(dev.gid.global.subnet_prefix),
			      be64toh(dev.gid.global.interface_id) };

	exchange(values, ARRAY_SIZE(values));
	c->attr.dest_qp_num = values[0];
	c->attr.rq_psn = values[1];
	c->attr.ah_attr.grh.dgid.global.subnet_prefix = htobe64(values[2]);
	c->attr.ah_attr.grh.dgid.global.interface_id = htobe64(values[3]);
	buffer_share(&c->buf, c->buf.mr->rkey);
}

void conn_create(struct conn *c, const struct conn_options *options)
{
	*c = (struct conn){
		.attr = {
			.port_num = 1,
			.qkey = QKEY,
			.qp_access_flags = ACCESS_REMOTE,
			.path_mtu = options->mtu ?: dev.mtu,
			.sq_psn = active ? 0xfffffd : 0x7ffffe, /* so that every case wraps */
			.max_rd_atomic = 16,
			.max_dest_rd_atomic = 16,
			.min_rnr_timer = 12,
			.timeout = 17,
			.retry_cnt = 7,
			.rnr_retry = 7,
			.ah_attr = {
				.is_global = 1,
				.port_num = 1,
				.grh = { .sgid_index = dev.gid_index, .hop_limit = 64 },
			},
		},
	};
	buffer_init(&c->buf, options->size ?: 32768, options->memory);
	create_qp(c, options);
	learn_peer(c);
}

struct ibv_qp_ex *conn_make_extended(struct conn *c, uint64_t operations)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = c->send_cq,
		.recv_cq = c->recv_cq,
		.cap = c->cap,
		.pd = dev.pd,
		.send_ops_flags = operations,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
	};

	check_ok(ibv_destroy_qp(c->qp));
	check(c->qp = ibv_create_qp_ex(dev.context, &init));
	c->attr.dest_qp_num = exchange_one(c->qp->qp_num);
	return ibv_qp_to_qp_ex(c->qp);
}

int conn_mask(const struct conn *c, enum ibv_qp_state state)
{
	bool ud = c->qp->qp_type == IBV_QPT_UD, rc = c->qp->qp_type == IBV_QPT_RC;

	switch (state) {
	case IBV_QPS_INIT:
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT | (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	case IBV_QPS_RTR:
		return (ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
		       (rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	case IBV_QPS_RTS:
		return IBV_QP_SQ_PSN | (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
							IBV_QP_MAX_QP_RD_ATOMIC
					   : 0);
	default:
		return 0;
	}
}

void conn_move(struct conn *c, enum ibv_qp_state state)
{
	c->attr.qp_state = state;
	check_ok(ibv_modify_qp(c->qp, &c->attr, IBV_QP_STATE | conn_mask(c, state)));
}

void conn_connect(struct conn *c)
{
	conn_move(c, IBV_QPS_INIT);
	conn_move(c, IBV_QPS_RTR);
	conn_move(c, IBV_QPS_RTS);
	if (c->qp->qp_type == IBV_QPT_UD && !c->ah)
		check(c->ah = ibv_create_ah(dev.pd, &c->attr.ah_attr));
	barrier();
}

void conn_open(struct conn *c, const struct conn_options *options)
{
	conn_create(c, options);
	conn_connect(c);
}

enum ibv_qp_state conn_state(const struct conn *c)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	check_ok(ibv_query_qp(c->qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

void conn_destroy(struct conn *c)
{
	if (c->qp)
		check_ok(ibv_destroy_qp(c->qp));
	if (c->ah)
		check_ok(ibv_destroy_ah(c->ah));
	check_ok(ibv_destroy_cq(c->send_cq));
	check_ok(ibv_destroy_cq(c->recv_cq));
	buffer_free(&c->buf);
}

void conn_close(struct conn *c)
{
	barrier();
	if (dev.pause) {
		printf("paused with QP %u\n", c->qp->qp_num);
		getchar();
		barrier();
	}
	buffer_verify(&c->buf);
	check_eq(c->sends_done, c->sends_posted);
	conn_move(c, IBV_QPS_ERR);
	while (c->recvs_done < c->recvs_posted)
		expect_recv(c, IBV_WC_WR_FLUSH_ERR);
	check_ok(ibv_destroy_qp(c->qp));
	c->qp = NULL;
	expect_empty(c->send_cq);
	expect_empty(c->recv_cq);
	conn_destroy(c);
}

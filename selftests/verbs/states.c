// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The QP state machine. */
#include "conn.h"

static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

static void refuse(struct conn *c, struct ibv_qp_attr attr, enum ibv_qp_state state, int mask)
{
	enum ibv_qp_state before = conn_state(c);

	attr.qp_state = state;
	check_eq(ibv_modify_qp(c->qp, &attr, IBV_QP_STATE | mask), EINVAL);
	check_eq(conn_state(c), before);
}

static void set_state(struct conn *c, enum ibv_qp_state state, int mask)
{
	c->attr.qp_state = state;
	check_ok(ibv_modify_qp(c->qp, &c->attr, IBV_QP_STATE | mask));
}

SOLO_CASE(states_cannot_be_skipped)
{
	static const enum ibv_qp_state forbidden[][5] = {
		/* Each row: the state, then where it cannot go; RESET ends the row. */
		{ IBV_QPS_RESET, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QPS_SQD, IBV_QPS_SQE },
		{ IBV_QPS_INIT, IBV_QPS_RTS, IBV_QPS_SQD, IBV_QPS_SQE },
		{ IBV_QPS_RTR, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_SQD, IBV_QPS_SQE },
		{ IBV_QPS_RTS, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_SQE },
		{ IBV_QPS_ERR, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QPS_SQD },
	};
	struct conn c;

	for (size_t type = 0; type < ARRAY_SIZE(types); type++) {
		conn_create(&c, OPTIONS(.type = types[type]));
		for (size_t row = 0; row < ARRAY_SIZE(forbidden); row++) {
			const enum ibv_qp_state *states = forbidden[row];

			conn_move(&c, states[0]);
			for (size_t i = 1; i < ARRAY_SIZE(*forbidden) && states[i]; i++) {
				step("type %d, from %d to %d", types[type], states[0], states[i]);
				refuse(&c, c.attr, states[i], conn_mask(&c, states[i]));
			}
		}
		conn_close(&c);
	}
}

SOLO_CASE(transitions_need_exactly_their_attributes)
{
	struct conn c;

	for (size_t type = 0; type < ARRAY_SIZE(types); type++) {
		conn_create(&c, OPTIONS(.type = types[type]));
		for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
			int mask = conn_mask(&c, state);

			for (int bit = 1; bit <= mask; bit <<= 1) {
				step("type %d, to %d without %#x", types[type], state, bit);
				if (mask & bit)
					refuse(&c, c.attr, state, mask & ~bit);
			}
			step("type %d, to %d with too much", types[type], state);
			refuse(&c, c.attr, state,
			       mask | (state == IBV_QPS_RTS ? IBV_QP_RQ_PSN : IBV_QP_SQ_PSN));
			conn_move(&c, state);
		}
		conn_close(&c);
	}
}

#define refuse_value(c, state, field, value)                  \
	do {                                                  \
		struct ibv_qp_attr attr_ = (c)->attr;         \
		step("%s = %s", #field, #value);              \
		attr_.field = (value);                        \
		refuse(c, attr_, state, conn_mask(c, state)); \
	} while (0)

SOLO_CASE(attribute_values_are_checked)
{
	struct conn c;

	conn_create(&c, OPTIONS());
	refuse_value(&c, IBV_QPS_INIT, port_num, 0);
	refuse_value(&c, IBV_QPS_INIT, port_num, 2);
	/* The P_Key where its index belongs. */
	refuse_value(&c, IBV_QPS_INIT, pkey_index, 0xffff);
	conn_move(&c, IBV_QPS_INIT);
	refuse_value(&c, IBV_QPS_RTR, path_mtu, 0);
	refuse_value(&c, IBV_QPS_RTR, path_mtu, IBV_MTU_4096 + 1);
	refuse_value(&c, IBV_QPS_RTR, ah_attr.is_global, 0);
	refuse_value(&c, IBV_QPS_RTR, min_rnr_timer, 32);
	if (dev.attr.max_qp_rd_atom < UINT8_MAX)
		refuse_value(&c, IBV_QPS_RTR, max_dest_rd_atomic, dev.attr.max_qp_rd_atom + 1);
	c.attr.max_dest_rd_atomic = dev.attr.max_qp_rd_atom;
	conn_move(&c, IBV_QPS_RTR);
	refuse_value(&c, IBV_QPS_RTS, timeout, 32);
	refuse_value(&c, IBV_QPS_RTS, retry_cnt, 8);
	refuse_value(&c, IBV_QPS_RTS, rnr_retry, 8);
	if (dev.attr.max_qp_init_rd_atom < UINT8_MAX)
		refuse_value(&c, IBV_QPS_RTS, max_rd_atomic, dev.attr.max_qp_init_rd_atom + 1);
	c.attr.max_rd_atomic = dev.attr.max_qp_init_rd_atom;
	conn_move(&c, IBV_QPS_RTS);
	conn_close(&c);
}

SOLO_CASE(query_returns_what_was_set)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct conn c;

	conn_open(&c, OPTIONS(.signal_all = true, .max_inline = 44, .sge = 3));
	check_ok(ibv_query_qp(c.qp, &attr,
			      IBV_QP_STATE | IBV_QP_CAP | conn_mask(&c, IBV_QPS_INIT) |
				      conn_mask(&c, IBV_QPS_RTR) | conn_mask(&c, IBV_QPS_RTS),
			      &init));
	check_eq(attr.qp_state, IBV_QPS_RTS);
	check_eq(attr.port_num, 1);
	check_eq(attr.pkey_index, 0);
	check_eq(attr.qp_access_flags, c.attr.qp_access_flags);
	check_eq(attr.path_mtu, c.attr.path_mtu);
	check_eq(attr.dest_qp_num, c.attr.dest_qp_num);
	check_eq(attr.rq_psn, c.attr.rq_psn);
	check_eq(attr.sq_psn, c.attr.sq_psn);
	check_eq(attr.max_rd_atomic, c.attr.max_rd_atomic);
	check_eq(attr.max_dest_rd_atomic, c.attr.max_dest_rd_atomic);
	check_eq(attr.min_rnr_timer, c.attr.min_rnr_timer);
	check_eq(attr.timeout, c.attr.timeout);
	check_eq(attr.retry_cnt, c.attr.retry_cnt);
	check_eq(attr.rnr_retry, c.attr.rnr_retry);
	check_eq(attr.ah_attr.grh.sgid_index, dev.gid_index);
	check_eq(attr.ah_attr.grh.hop_limit, c.attr.ah_attr.grh.hop_limit);
	check_ok(memcmp(&attr.ah_attr.grh.dgid, &dev.gid, sizeof(dev.gid)));
	check_ok(memcmp(&init.cap, &c.cap, sizeof(c.cap)));
	check_eq(init.sq_sig_all, 1);
	conn_close(&c);
}

SOLO_CASE(sends_are_refused_before_rts)
{
	struct request r;
	struct conn c;

	if (!dev.xroce)
		skip("other devices leave this to the caller");
	conn_create(&c, OPTIONS());
	request_init(&r, &c, IBV_WR_RDMA_WRITE, 0, 0);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		check_eq(try_post(&c, &r), EINVAL);
		conn_move(&c, state);
	}
	/* What was refused must not run now. */
	post(&c, &r);
	expect_send(&c, IBV_WC_SUCCESS);
	conn_close(&c);
}

PAIR_CASE(reset_forgets_and_starts_again)
{
	struct conn c;

	conn_open(&c, OPTIONS());
	for (int round = 0; round < 3; round++) {
		send_message(&c, round * 5000, 5000);
		post_recv(&c, 20000, 5000);
		barrier();
		conn_move(&c, IBV_QPS_RESET);
		expect_empty(c.recv_cq);
		c.recvs_done++;
		/* Late packets of the last round must not fit this one. */
		c.attr.sq_psn = c.attr.rq_psn = (round + 1) * 0x100000;
		conn_connect(&c);
	}
	conn_close(&c);
}

PAIR_CASE(first_packet_in_rtr_establishes)
{
	struct conn c;

	conn_create(&c, OPTIONS());
	conn_move(&c, IBV_QPS_INIT);
	conn_move(&c, IBV_QPS_RTR);
	if (active)
		conn_move(&c, IBV_QPS_RTS);
	send_message(&c, 0, 100);
	send_message(&c, 100, 100);
	if (!active)
		expect_event(IBV_EVENT_COMM_EST, c.qp);
	check(!is_readable(dev.context->async_fd));
	conn_close(&c);
}

/*
 * The WRITE shows that the first SEND has left; the peer holds that back with RNR NAKs, and so
 * decides when the queue has drained.
 */
PAIR_CASE(sqd_drains_then_holds)
{
	struct ibv_send_wr *bad;
	struct request write, send;
	struct conn c;

	conn_open(&c, OPTIONS());
	if (active) {
		request_init(&write, &c, IBV_WR_RDMA_WRITE, 0, 0);
		request_init(&send, &c, IBV_WR_SEND, 0, 100);
		write.wr.next = &send.wr;
		send.wr.wr_id = 1;
		check_ok(ibv_post_send(c.qp, &write.wr, &bad));
		c.sends_posted = 2;
		expect_send(&c, IBV_WC_SUCCESS);
		c.attr.en_sqd_async_notify = 1;
		set_state(&c, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
		post_op(&c, IBV_WR_RDMA_WRITE, 1000, 100);
		check(!is_readable(dev.context->async_fd));
	}
	barrier();
	if (active) {
		expect_send(&c, IBV_WC_SUCCESS);
		expect_event(IBV_EVENT_SQ_DRAINED, c.qp);
		check_eq(conn_state(&c), IBV_QPS_SQD);
	} else {
		post_recv(&c, 0, 100);
		expect_message(&c, 0, 100);
		/* A drained QP still responds, and has not sent the held WRITE. */
		post_op(&c, IBV_WR_RDMA_READ, 0, 0);
		expect_send(&c, IBV_WC_SUCCESS);
		buffer_verify(&c.buf);
		buffer_expect(&c.buf, 1000, 1000, 100);
	}
	barrier();
	if (active) {
		expect_empty(c.send_cq);
		set_state(&c, IBV_QPS_RTS, 0);
		expect_send(&c, IBV_WC_SUCCESS);
	}
	conn_close(&c);
}

static void recover_from_sqe(enum ibv_qp_type type)
{
	struct request r;
	struct conn c;

	conn_open(&c, OPTIONS(.type = type));
	if (active) {
		post_recv(&c, 1000, GRH_SIZE + 100);
		request_init(&r, &c, IBV_WR_SEND, 0, 100);
		r.sge.lkey ^= 1;
		post(&c, &r);
		post_op(&c, IBV_WR_SEND, 0, 100);
		expect_send(&c, IBV_WC_LOC_PROT_ERR);
		expect_send(&c, IBV_WC_WR_FLUSH_ERR);
		check_eq(conn_state(&c), IBV_QPS_SQE);
	}
	barrier();
	if (active) {
		/* Only the send queue has stopped. */
		expect_message(&c, 1000, 100);
		set_state(&c, IBV_QPS_RTS, 0);
	} else {
		post_op(&c, IBV_WR_SEND, 1000, 100);
		expect_send(&c, IBV_WC_SUCCESS);
	}
	send_message(&c, 0, 100);
	conn_close(&c);
}

PAIR_CASE(uc_recovers_from_sqe)
{
	recover_from_sqe(IBV_QPT_UC);
}

PAIR_CASE(ud_recovers_from_sqe)
{
	recover_from_sqe(IBV_QPT_UD);
}

SOLO_CASE(objects_in_use_cannot_be_destroyed)
{
	struct conn c;

	conn_open(&c, OPTIONS());
	check_eq(ibv_destroy_cq(c.send_cq), EBUSY);
	check_eq(ibv_destroy_cq(c.recv_cq), EBUSY);
	check_eq(ibv_dealloc_pd(dev.pd), EBUSY);
	post_op(&c, IBV_WR_RDMA_WRITE, 0, 0);
	expect_send(&c, IBV_WC_SUCCESS);
	conn_close(&c);
}

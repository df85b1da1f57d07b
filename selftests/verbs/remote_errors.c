// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Requests that the responder refuses or never answers. No byte may change. */
#include "conn.h"

#define SIZE 16384
#define LEN  5000

static const struct {
	enum ibv_wr_opcode opcode;
	int access;
	uint32_t len;
} operations[] = {
	{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE, 8 },
	{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE, LEN },
	{ IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ, LEN },
	{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC, 8 },
};

/* Spoils the responder's side of an operation, on both hosts, before the connection is made. */
typedef void spoiler(struct conn *c, int access, uint32_t len);

static void refuse_request(struct conn *c, enum ibv_wr_opcode opcode, uint32_t len, bool by_qp)
{
	enum ibv_wc_status status;

	post_op(c, opcode, 0, len);
	post_op(c, IBV_WR_SEND, 0, 1);
	status = next_send(c).status;
	/* Devices differ on whether an operation that the QP does not allow is an invalid one. */
	if (!by_qp || status != IBV_WC_REM_INV_REQ_ERR)
		check_eq(status, IBV_WC_REM_ACCESS_ERR);
	expect_send(c, IBV_WC_WR_FLUSH_ERR);
}

static void refuse_all(spoiler *spoil)
{
	struct conn c;

	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		bool by_qp;

		step("opcode %d, %u bytes", operations[i].opcode, operations[i].len);
		conn_create(&c, OPTIONS(.size = SIZE, .mtu = IBV_MTU_1024));
		spoil(&c, operations[i].access, operations[i].len);
		by_qp = c.attr.qp_access_flags != ACCESS_REMOTE;
		conn_connect(&c);
		post_recv(&c, 0, 0);
		barrier();
		if (active)
			refuse_request(&c, operations[i].opcode, operations[i].len, by_qp);
		expect_recv(&c, IBV_WC_WR_FLUSH_ERR);
		check_eq(conn_state(&c), IBV_QPS_ERR);
		if (!active && dev.xroce && !by_qp)
			expect_event(IBV_EVENT_QP_ACCESS_ERR, c.qp);
		conn_close(&c);
	}
}

#define REFUSAL_CASE(name)                \
	static spoiler spoil_##name;      \
	PAIR_CASE(name)                   \
	{                                 \
		refuse_all(spoil_##name); \
	}                                 \
	static void spoil_##name(struct conn *c, int access, uint32_t len)

REFUSAL_CASE(rkey_unknown)
{
	c->buf.remote_key ^= 0x555500;
}

REFUSAL_CASE(rkey_with_wrong_tag)
{
	c->buf.remote_key ^= 1;
}

REFUSAL_CASE(rkey_deregistered)
{
	buffer_register(&c->buf, dev.pd, c->buf.iova, ACCESS_ALL);
}

REFUSAL_CASE(remote_range_starts_early)
{
	c->buf.remote_iova -= 8;
}

REFUSAL_CASE(remote_range_ends_late)
{
	c->buf.remote_iova += SIZE - len + 8;
}

REFUSAL_CASE(remote_range_wraps)
{
	c->buf.remote_iova = -8;
}

REFUSAL_CASE(region_forbids_operation)
{
	buffer_register(&c->buf, dev.pd, c->buf.iova, ACCESS_ALL & ~access);
	buffer_share(&c->buf, c->buf.mr->rkey);
}

REFUSAL_CASE(qp_forbids_operation)
{
	c->attr.qp_access_flags &= ~access;
}

/* The PD and its regions go with the context. */
REFUSAL_CASE(rkey_of_another_pd)
{
	struct ibv_pd *pd = ibv_alloc_pd(dev.context);
	struct ibv_mr *mr;

	check(pd);
	check(mr = ibv_reg_mr(pd, c->buf.data, c->buf.size, ACCESS_ALL));
	buffer_share(&c->buf, mr->rkey);
}

static void refuse_write_with_immediate(uint32_t len, uint32_t receives, bool takes_receive)
{
	struct conn c;

	step("%u bytes, %u receives", len, receives);
	conn_open(&c, OPTIONS(.mtu = IBV_MTU_1024));
	c.buf.remote_key ^= 1;
	for (uint32_t i = 0; i < receives; i++)
		post_recv(&c, 0, 0);
	barrier();
	if (active)
		refuse_request(&c, IBV_WR_RDMA_WRITE_WITH_IMM, len, false);
	else if (takes_receive)
		expect_recv(&c, IBV_WC_LOC_ACCESS_ERR);
	else
		expect_event(IBV_EVENT_QP_ACCESS_ERR, c.qp);
	check_eq(conn_state(&c), IBV_QPS_ERR);
	check(!is_readable(dev.context->async_fd));
	conn_close(&c);
}

PAIR_CASE(write_with_immediate_and_a_bad_rkey)
{
	refuse_write_with_immediate(100, 2, true);
	refuse_write_with_immediate(100, 0, false);
	/* The first packet is refused, and does not show that immediate data will follow. */
	refuse_write_with_immediate(LEN, 2, false);
}

PAIR_CASE(empty_rdma_needs_no_key)
{
	struct conn c;

	conn_open(&c, OPTIONS());
	c.buf.remote_key = 0;
	c.buf.remote_iova = 0;
	if (active) {
		post_op(&c, IBV_WR_RDMA_WRITE, 0, 0);
		post_op(&c, IBV_WR_RDMA_READ, 0, 0);
		expect_send(&c, IBV_WC_SUCCESS);
		expect_send(&c, IBV_WC_SUCCESS);
	}
	conn_close(&c);
}

PAIR_CASE(receive_too_short)
{
	static const uint32_t lengths[] = { 1, 100, 1025, LEN };
	struct conn c;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		step("%u bytes", lengths[i]);
		conn_open(&c, OPTIONS(.mtu = IBV_MTU_1024));
		if (active) {
			enum ibv_wc_status status;

			post_op(&c, IBV_WR_SEND, 0, lengths[i]);
			status = next_send(&c).status;
			if (dev.xroce || status != IBV_WC_REM_OP_ERR)
				check_eq(status, IBV_WC_REM_INV_REQ_ERR);
		} else {
			enum ibv_wc_status status;

			post_recv(&c, 0, lengths[i] - 1);
			status = next_completion(c.recv_cq).status;
			c.recvs_done++;
			if (dev.xroce || status != IBV_WC_LOC_QP_OP_ERR)
				check_eq(status, IBV_WC_LOC_LEN_ERR);
			buffer_accept(&c.buf, 0, lengths[i] - 1);
		}
		wait_until(conn_state(&c) == IBV_QPS_ERR);
		conn_close(&c);
	}
}

static void receive_into(struct conn *c, struct ibv_sge sge)
{
	if (active) {
		post_op(c, IBV_WR_SEND, 0, 100);
		expect_send(c, IBV_WC_REM_OP_ERR);
	} else {
		check_ok(try_post_recv(c, &sge, 1));
		expect_recv(c, IBV_WC_LOC_PROT_ERR);
	}
	conn_close(c);
}

PAIR_CASE(receive_with_bad_memory)
{
	struct ibv_sge sge;
	struct conn c;

	step("a wrong key");
	conn_open(&c, OPTIONS());
	sge = buffer_sge(&c.buf, 0, 100);
	sge.lkey ^= 1;
	receive_into(&c, sge);

	step("past the end");
	conn_open(&c, OPTIONS());
	receive_into(&c, buffer_sge(&c.buf, c.buf.size - 99, 100));

	step("not writable");
	conn_open(&c, OPTIONS());
	buffer_register(&c.buf, dev.pd, c.buf.iova, 0);
	receive_into(&c, buffer_sge(&c.buf, 0, 100));
}

/* The sender never hears of it. */
PAIR_CASE(receive_with_bad_memory_fails_an_unreliable_qp)
{
	struct ibv_sge sge;
	struct conn c;

	for (enum ibv_qp_type type = IBV_QPT_UC; type <= IBV_QPT_UD; type++) {
		step("QP type %d", type);
		conn_open(&c, OPTIONS(.type = type));
		sge = buffer_sge(&c.buf, 0, GRH_SIZE + 100);
		sge.lkey ^= 1;
		check_ok(try_post_recv(&c, &sge, 1));
		post_recv(&c, 0, GRH_SIZE + 100);
		barrier();
		if (active) {
			post_op(&c, IBV_WR_SEND, 0, 100);
			expect_send(&c, IBV_WC_SUCCESS);
		} else {
			expect_recv(&c, IBV_WC_LOC_PROT_ERR);
			expect_recv(&c, IBV_WC_WR_FLUSH_ERR);
		}
		check_eq(conn_state(&c), active ? IBV_QPS_RTS : IBV_QPS_ERR);
		conn_close(&c);
	}
}

static void give_up(struct conn *c, enum ibv_wc_status status)
{
	if (active) {
		post_op(c, IBV_WR_SEND, 0, 100);
		post_op(c, IBV_WR_SEND, 0, 100);
		expect_send(c, status);
		expect_send(c, IBV_WC_WR_FLUSH_ERR);
		check_eq(conn_state(c), IBV_QPS_ERR);
	}
}

PAIR_CASE(rnr_retries_run_out)
{
	struct conn c;

	for (int retries = 0; retries <= 6; retries += 3) {
		conn_create(&c, OPTIONS());
		c.attr.rnr_retry = retries;
		conn_connect(&c);
		give_up(&c, IBV_WC_RNR_RETRY_EXC_ERR);
		barrier();
		if (!active)
			check_eq(conn_state(&c), IBV_QPS_RTS);
		conn_close(&c);
	}
}

PAIR_CASE(retries_run_out)
{
	struct conn c;

	conn_create(&c, OPTIONS());
	c.attr.timeout = 10;
	c.attr.retry_cnt = 2;
	conn_connect(&c);
	if (!active)
		conn_move(&c, IBV_QPS_RESET);
	barrier();
	give_up(&c, IBV_WC_RETRY_EXC_ERR);
	conn_close(&c);
}

/* UC has no way to refuse: it drops the message and takes the next. */
PAIR_CASE(uc_drops_bad_writes)
{
	struct conn c;

	conn_open(&c, OPTIONS(.type = IBV_QPT_UC, .mtu = IBV_MTU_1024));
	c.buf.remote_key ^= 1;
	if (active) {
		post_op(&c, IBV_WR_RDMA_WRITE, LEN, LEN);
		expect_send(&c, IBV_WC_SUCCESS);
	}
	send_message(&c, 0, LEN);
	conn_close(&c);
}

PAIR_CASE(uc_keeps_the_receive_of_a_bad_write)
{
	struct conn c;

	conn_open(&c, OPTIONS(.type = IBV_QPT_UC));
	c.buf.remote_key ^= 1;
	post_recv(&c, 0, 100);
	barrier();
	if (active) {
		post_op(&c, IBV_WR_RDMA_WRITE_WITH_IMM, LEN, 100);
		post_op(&c, IBV_WR_SEND, 0, 100);
		expect_send(&c, IBV_WC_SUCCESS);
		expect_send(&c, IBV_WC_SUCCESS);
	} else {
		expect_message(&c, 0, 100);
	}
	conn_close(&c);
}

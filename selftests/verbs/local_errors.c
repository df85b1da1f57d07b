// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Requests that fail before they leave, and flushing. */
#include <sys/mman.h>

#include "conn.h"

/* The bad request is unsignalled, and lies between one that must succeed and one that must not. */
static void fail_between(struct conn *c, struct request *bad, enum ibv_wc_status status)
{
	if (active) {
		post_op(c, IBV_WR_RDMA_WRITE, 10000, 5000);
		bad->wr.send_flags = 0;
		post(c, bad);
		post_op(c, IBV_WR_RDMA_WRITE, 20000, 5000);
		expect_send(c, IBV_WC_SUCCESS);
		expect_send(c, status);
		expect_send(c, IBV_WC_WR_FLUSH_ERR);
		check_eq(conn_state(c), IBV_QPS_ERR);
	} else {
		buffer_expect(&c->buf, 10000, 10000, 5000);
	}
	conn_close(c);
}

PAIR_CASE(lkey_unknown)
{
	struct request r;
	struct conn c;

	conn_open(&c, OPTIONS());
	request_init(&r, &c, IBV_WR_RDMA_WRITE, 0, 100);
	r.sge.lkey ^= 1;
	fail_between(&c, &r, IBV_WC_LOC_PROT_ERR);
}

PAIR_CASE(local_range_ends_late)
{
	struct request r;
	struct conn c;

	conn_open(&c, OPTIONS());
	request_init(&r, &c, IBV_WR_RDMA_WRITE, 0, 100);
	r.sge.addr += c.buf.size - 99;
	fail_between(&c, &r, IBV_WC_LOC_PROT_ERR);
}

PAIR_CASE(lkey_of_another_pd)
{
	struct ibv_pd *pd = ibv_alloc_pd(dev.context);
	struct ibv_mr *mr;
	struct request r;
	struct conn c;

	check(pd);
	conn_open(&c, OPTIONS());
	check(mr = ibv_reg_mr(pd, c.buf.data, c.buf.size, ACCESS_ALL));
	request_init(&r, &c, IBV_WR_RDMA_WRITE, 0, 100);
	r.sge.lkey = mr->lkey;
	fail_between(&c, &r, IBV_WC_LOC_PROT_ERR);
	check_ok(ibv_dereg_mr(mr));
	check_ok(ibv_dealloc_pd(pd));
}

PAIR_CASE(read_into_unwritable_region)
{
	struct request r;
	struct conn c;

	conn_open(&c, OPTIONS());
	if (active) {
		buffer_register(&c.buf, dev.pd, c.buf.iova, 0);
		request_init(&r, &c, IBV_WR_RDMA_READ, 0, 100);
		post(&c, &r);
		expect_send(&c, IBV_WC_LOC_PROT_ERR);
	}
	conn_close(&c);
}

/* The same memory many times over makes a message longer than the standard's 2 GiB. */
PAIR_CASE(message_too_long)
{
	const size_t size = 1 << 27;
	void *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_sge list[17];
	struct ibv_mr *mr;
	struct request r;
	struct conn c;

	check(memory != MAP_FAILED);
	check(mr = ibv_reg_mr(dev.pd, memory, size, 0));
	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		list[i] = (struct ibv_sge){ (uintptr_t)memory, size, mr->lkey };
	conn_open(&c, OPTIONS(.sge = ARRAY_SIZE(list)));
	request_init(&r, &c, IBV_WR_SEND, 0, 0);
	r.wr.sg_list = list;
	r.wr.num_sge = ARRAY_SIZE(list);
	fail_between(&c, &r, IBV_WC_LOC_LEN_ERR);
	check_ok(ibv_dereg_mr(mr));
	munmap(memory, size);
}

PAIR_CASE(atomic_result_must_be_8_bytes)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_ATOMIC_FETCH_AND_ADD,
						      IBV_WR_ATOMIC_CMP_AND_SWP };
	struct request r;
	struct conn c;

	/* The provider refuses shorter ones itself. */
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		conn_open(&c, OPTIONS());
		request_init(&r, &c, opcodes[i], 0, i ? 16 : 9);
		r.wr.wr.atomic.compare_add = 1;
		fail_between(&c, &r, IBV_WC_LOC_LEN_ERR);
	}
}

SOLO_CASE(opcode_not_of_the_service)
{
	static const struct {
		enum ibv_qp_type type;
		enum ibv_wr_opcode opcode;
	} misfits[] = {
		{ IBV_QPT_UC, IBV_WR_RDMA_READ },     { IBV_QPT_UC, IBV_WR_ATOMIC_FETCH_AND_ADD },
		{ IBV_QPT_UD, IBV_WR_RDMA_WRITE },    { IBV_QPT_UD, IBV_WR_RDMA_READ },
		{ IBV_QPT_RC, IBV_WR_TSO },	      { IBV_QPT_RC, 200 },
		{ IBV_QPT_UC, IBV_WR_SEND_WITH_INV }, { IBV_QPT_UD, IBV_WR_LOCAL_INV },
	};
	struct conn c;

	for (size_t i = 0; i < ARRAY_SIZE(misfits); i++) {
		step("QP type %d, opcode %d", misfits[i].type, misfits[i].opcode);
		conn_open(&c, OPTIONS(.type = misfits[i].type));
		post_op(&c, misfits[i].opcode, 0, 8);
		expect_send(&c, IBV_WC_LOC_QP_OP_ERR);
		conn_close(&c);
	}
}

/* Without receives at the peer, the sends are still outstanding when the QP is stopped. */
PAIR_CASE(error_state_flushes_everything)
{
	struct request r;
	struct conn c;

	conn_open(&c, OPTIONS());
	for (int i = 0; active && i < 30; i++) {
		request_init(&r, &c, IBV_WR_SEND, 0, 5000);
		r.wr.send_flags = i % 2 ? IBV_SEND_SIGNALED : 0;
		post(&c, &r);
		post_recv(&c, 0, 100);
	}
	if (active)
		conn_move(&c, IBV_QPS_ERR);
	while (c.sends_done < c.sends_posted)
		expect_send(&c, IBV_WC_WR_FLUSH_ERR);
	conn_close(&c);
}

/* This is how kernel and user code alike make sure that a QP has nothing left. */
static void drain(struct conn *c)
{
	conn_move(c, IBV_QPS_ERR);
	for (int i = 0; i < 3; i++) {
		post_op(c, IBV_WR_RDMA_WRITE, 0, 0);
		expect_send(c, IBV_WC_WR_FLUSH_ERR);
		post_recv(c, 0, 0);
		while (c->recvs_done < c->recvs_posted)
			expect_recv(c, IBV_WC_WR_FLUSH_ERR);
	}
}

SOLO_CASE(qp_drains_from_every_state)
{
	struct conn c;

	for (enum ibv_qp_state last = IBV_QPS_INIT; last <= IBV_QPS_SQD; last++) {
		step("from state %d", last);
		conn_create(&c, OPTIONS());
		for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last; state++)
			conn_move(&c, state);
		post_recv(&c, 0, 100);
		drain(&c);
		conn_close(&c);
	}
}

/* The responder fails in mid-stream while both queues are being refilled. */
PAIR_CASE(requests_racing_an_error_complete_once)
{
	struct conn c;

	for (int round = 0; round < 20; round++) {
		const uint64_t bad = random_below(300);
		struct request r;

		step("request %llu is bad", (unsigned long long)bad);
		conn_open(&c, OPTIONS(.depth = 512));
		for (uint64_t i = 0; active && i < 400; i++) {
			request_init(&r, &c, IBV_WR_RDMA_WRITE, i * 10, 10);
			r.wr.wr.rdma.rkey ^= i == bad;
			post(&c, &r);
			post_recv(&c, 0, 0);
		}
		for (uint64_t i = 0; i < c.sends_posted; i++)
			expect_send(&c, i < bad	   ? IBV_WC_SUCCESS
					: i == bad ? IBV_WC_REM_ACCESS_ERR
						   : IBV_WC_WR_FLUSH_ERR);
		while (c.recvs_done < c.recvs_posted)
			expect_recv(&c, IBV_WC_WR_FLUSH_ERR);
		if (!active)
			buffer_expect(&c.buf, 0, 0, bad * 10);
		conn_close(&c);
	}
}

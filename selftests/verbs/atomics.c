// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Compare-and-swap, fetch-and-add and atomic write. */
#include "conn.h"

#define WORD 4096 /* the offset of the word that is operated on */

static uint64_t *word(const struct conn *c, size_t offset)
{
	return (uint64_t *)(c->buf.data + offset);
}

static void post_atomic(struct conn *c, enum ibv_wr_opcode opcode, size_t result,
			uint64_t compare_add, uint64_t swap)
{
	struct request r;

	request_init(&r, c, opcode, WORD, 8);
	r.sge = buffer_sge(&c->buf, result, 8);
	r.wr.wr.atomic.compare_add = compare_add;
	r.wr.wr.atomic.swap = swap;
	post(c, &r);
}

/* Checks the value before, at the requester, and the value after, at the responder. */
static void operate(struct conn *c, enum ibv_wr_opcode opcode, uint64_t before,
		    uint64_t compare_add, uint64_t swap, uint64_t after)
{
	step("opcode %d on %#llx", opcode, (unsigned long long)before);
	*word(c, WORD) = before;
	barrier();
	if (active) {
		struct ibv_wc wc;

		post_atomic(c, opcode, 0, compare_add, swap);
		wc = expect_send(c, IBV_WC_SUCCESS);
		check_eq(wc.opcode,
			 opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? IBV_WC_COMP_SWAP : IBV_WC_FETCH_ADD);
		check_eq(wc.byte_len, 8);
		check_eq(*word(c, 0), before);
		buffer_accept(&c->buf, 0, 8);
	}
	barrier();
	if (!active)
		check_eq(*word(c, WORD), after);
	buffer_accept(&c->buf, WORD, 8);
}

PAIR_CASE(atomics_compute)
{
	const uint64_t x = 0x0102030405060708, y = 0xf1f2f3f4f5f6f7f8;
	struct conn c;

	conn_open(&c, OPTIONS());
	operate(&c, IBV_WR_ATOMIC_FETCH_AND_ADD, x, 0x100, 0, x + 0x100);
	operate(&c, IBV_WR_ATOMIC_FETCH_AND_ADD, UINT32_MAX, 1, 0, 1ULL << 32);
	operate(&c, IBV_WR_ATOMIC_FETCH_AND_ADD, y, y, 0, y + y);
	operate(&c, IBV_WR_ATOMIC_CMP_AND_SWP, x, x, y, y);
	operate(&c, IBV_WR_ATOMIC_CMP_AND_SWP, x, x ^ 1ULL << 63, y, x);
	conn_close(&c);
}

/* Several QPs add to one word: each value must be seen exactly once. */
PAIR_CASE(atomics_from_many_qps_count_exactly)
{
	enum {
		QPS = 4,
		EACH = 250,
		TOTAL = QPS * EACH
	};
	bool seen[TOTAL] = {};
	struct conn conns[QPS];

	for (int q = 0; q < QPS; q++) {
		conn_open(&conns[q], OPTIONS(.depth = EACH));
		conns[q].buf.remote_iova = conns[0].buf.remote_iova;
		conns[q].buf.remote_key = conns[0].buf.remote_key;
	}
	*word(&conns[0], WORD) = 0;
	barrier();
	for (int i = 0; active && i < TOTAL; i++)
		post_atomic(&conns[i % QPS], IBV_WR_ATOMIC_FETCH_AND_ADD, i / QPS * 8, 1, 0);
	for (int i = 0; active && i < TOTAL; i++) {
		struct conn *c = &conns[i % QPS];
		uint64_t value;

		expect_send(c, IBV_WC_SUCCESS);
		value = *word(c, i / QPS * 8);
		check(value < TOTAL && !seen[value]);
		seen[value] = true;
		buffer_accept(&c->buf, i / QPS * 8, 8);
	}
	barrier();
	check_eq(*word(&conns[0], WORD), active ? 0 : TOTAL);
	buffer_accept(&conns[0].buf, WORD, 8);
	for (int q = 0; q < QPS; q++)
		conn_close(&conns[q]);
}

static void write_atomically(size_t offset, enum ibv_wc_status status)
{
	struct ibv_qp_ex *qp;
	struct conn c;

	conn_create(&c, OPTIONS());
	qp = conn_make_extended(&c, IBV_QP_EX_WITH_ATOMIC_WRITE);
	conn_connect(&c);
	if (active) {
		ibv_wr_start(qp);
		qp->wr_id = c.sends_posted++;
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_atomic_write(qp, c.buf.remote_key, c.buf.remote_iova + offset,
				    c.buf.data + offset);
		check_ok(ibv_wr_complete(qp));
		expect_send(&c, status);
	} else if (status == IBV_WC_SUCCESS) {
		buffer_expect(&c.buf, offset, offset, 8);
	}
	conn_close(&c);
}

PAIR_CASE(atomic_write)
{
	write_atomically(WORD, IBV_WC_SUCCESS);
}

PAIR_CASE(atomic_write_must_be_aligned)
{
	write_atomically(WORD + 4, IBV_WC_REM_INV_REQ_ERR);
}

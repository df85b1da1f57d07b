// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "flush.h"

#include "mappings.h"
#include "uverbs/ring.h"

#define WR_FLUSH 14
#define WC_FLUSH 8
#define MARKER	 UINT64_C(0x666c757368206d65)
#define SIZE	 32768

void flush_conn_create(struct conn *c, const struct conn_options *options, int access)
{
	conn_create(c, options);
	conn_make_extended(c, IBV_QP_EX_WITH_RDMA_WRITE);
	c->attr.qp_access_flags |= ACCESS_FLUSH(FLUSH_GLOBAL | FLUSH_PERSISTENT);
	buffer_register(&c->buf, dev.pd, c->buf.iova, ACCESS_ALL | access);
	buffer_share(&c->buf, c->buf.mr->rkey);
}

static struct rxe_send_wqe *find_marked_entry(void)
{
	struct mapping rings[MAX_MAPPINGS];
	const uint64_t marker = MARKER;
	void *found = NULL;

	for (size_t i = find_mappings(rings, NULL, 0); i-- && !found;)
		found = memmem(rings[i].start, rings[i].size, &marker, sizeof(marker));
	check(found);
	return found;
}

/* Build a WRITE, and before it is published, make it what a newer provider's ibv_wr_flush() does.
 */
void post_flush(struct conn *c, struct flush flush)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(c->qp);
	struct rxe_flush_wr operands = { .remote_addr = c->buf.remote_iova + flush.offset,
					 .rkey = c->buf.remote_key,
					 .type = flush.types,
					 .level = flush.level };
	struct rxe_send_wqe *wqe;

	ibv_wr_start(qp);
	qp->wr_id = MARKER;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, operands.rkey, operands.remote_addr);
	wqe = find_marked_entry();
	wqe->wr.wr_id = c->sends_posted++;
	wqe->wr.opcode = WR_FLUSH;
	memcpy(&wqe->wr.wr, &operands, sizeof(operands));
	wqe->dma.length = wqe->dma.resid = flush.len;
	check_ok(ibv_wr_complete(qp));
}

/* The passive side looks at its memory as soon as the active side has the FLUSH's completion. */
static void write_and_flush(struct conn *c, struct flush flush)
{
	const uint32_t writes = 8, len = 3001;

	step("level %u, %u bytes", flush.level, flush.len);
	buffer_refill(&c->buf);
	barrier();
	if (active) {
		for (uint32_t i = 0; i < writes; i++)
			post_op(c, IBV_WR_RDMA_WRITE, i * len, len);
		post_flush(c, flush);
		for (uint32_t i = 0; i < writes; i++)
			expect_send(c, IBV_WC_SUCCESS);
		check_eq(expect_send(c, IBV_WC_SUCCESS).opcode, WC_FLUSH);
	} else {
		buffer_expect(&c->buf, 0, 0, writes * len);
	}
	barrier();
	buffer_verify(&c->buf);
}

PAIR_CASE(flush_follows_writes)
{
	struct conn c;

	for (int relaxed = 0; relaxed <= 1; relaxed++) {
		flush_conn_create(&c, OPTIONS(.size = SIZE, .mtu = IBV_MTU_1024),
				  ACCESS_FLUSH(FLUSH_GLOBAL) |
					  relaxed * IBV_ACCESS_RELAXED_ORDERING);
		conn_connect(&c);
		write_and_flush(&c, (struct flush){ FLUSH_GLOBAL, FLUSH_RANGE, 0, SIZE });
		write_and_flush(&c, (struct flush){ FLUSH_GLOBAL, FLUSH_RANGE, 100, 0 });
		/* For a whole region, the range means nothing. */
		write_and_flush(&c, (struct flush){ FLUSH_GLOBAL, FLUSH_REGION, 0, 0 });
		write_and_flush(&c,
				(struct flush){ FLUSH_GLOBAL, FLUSH_REGION, 2 * SIZE, 1 << 30 });
		conn_close(&c);
	}
}

/* There are more of both than the responder has resources. */
PAIR_CASE(flushes_mix_with_reads)
{
	const uint32_t rounds = 20, len = 1500;
	struct conn c;

	flush_conn_create(&c, OPTIONS(.size = SIZE), ACCESS_FLUSH(FLUSH_GLOBAL));
	c.attr.max_rd_atomic = c.attr.max_dest_rd_atomic = 4;
	conn_connect(&c);
	for (uint32_t i = 0; active && i < rounds; i++) {
		post_op(&c, IBV_WR_RDMA_READ, i * len, len);
		post_flush(&c, (struct flush){ FLUSH_GLOBAL, FLUSH_RANGE, 0, i % 2 * SIZE });
		buffer_expect(&c.buf, i * len, i * len, len);
	}
	while (c.sends_done < c.sends_posted)
		expect_send(&c, IBV_WC_SUCCESS);
	conn_close(&c);
}

static void expect_refusal(struct conn *c, struct flush flush, enum ibv_wc_status status)
{
	conn_connect(c);
	if (active) {
		post_flush(c, flush);
		post_op(c, IBV_WR_RDMA_WRITE, 0, 100);
		expect_send(c, status);
		expect_send(c, IBV_WC_WR_FLUSH_ERR);
	} else if (dev.xroce) {
		expect_event(status == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR
							     : IBV_EVENT_QP_REQ_ERR,
			     c->qp);
	}
	wait_until(conn_state(c) == IBV_QPS_ERR);
	conn_close(c);
}

PAIR_CASE(flush_needs_the_key_to_allow_it)
{
	static const struct {
		struct flush flush;
		uint8_t allowed;
		uint32_t key_error;
	} cases[] = {
		{ { FLUSH_GLOBAL, FLUSH_RANGE, 0, 100 }, 0, 0 },
		{ { FLUSH_GLOBAL, FLUSH_REGION, 0, 0 }, 0, 0 },
		{ { FLUSH_PERSISTENT, FLUSH_RANGE, 0, 100 }, FLUSH_GLOBAL, 0 },
		{ { FLUSH_GLOBAL | FLUSH_PERSISTENT, FLUSH_RANGE, 0, 100 }, FLUSH_GLOBAL, 0 },
		{ { FLUSH_GLOBAL, FLUSH_RANGE, 1, SIZE }, FLUSH_GLOBAL, 0 },
		{ { FLUSH_GLOBAL, FLUSH_RANGE, 0, 0 }, FLUSH_GLOBAL, 1 },
		{ { FLUSH_GLOBAL, FLUSH_REGION, 0, 0 }, FLUSH_GLOBAL, 0x555500 },
	};
	struct conn c;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		step("case %zu", i);
		flush_conn_create(&c, OPTIONS(.size = SIZE), ACCESS_FLUSH(cases[i].allowed));
		c.buf.remote_key ^= cases[i].key_error;
		expect_refusal(&c, cases[i].flush, IBV_WC_REM_ACCESS_ERR);
	}
}

/* A device without FLUSH answers in the same way. */
PAIR_CASE(flush_needs_the_qp_to_allow_it)
{
	struct conn c;

	flush_conn_create(&c, OPTIONS(), 0);
	c.attr.qp_access_flags &= ~ACCESS_FLUSH(FLUSH_GLOBAL);
	expect_refusal(&c, (struct flush){ FLUSH_GLOBAL, FLUSH_RANGE, 0, 100 },
		       IBV_WC_REM_INV_REQ_ERR);
}

SOLO_CASE(malformed_flush_is_not_sent)
{
	static const struct {
		struct flush flush;
		enum ibv_wc_status status;
	} cases[] = {
		{ { 0, FLUSH_RANGE, 0, 8 }, IBV_WC_LOC_QP_OP_ERR },
		{ { FLUSH_GLOBAL | 4, FLUSH_RANGE, 0, 8 }, IBV_WC_LOC_QP_OP_ERR },
		{ { FLUSH_GLOBAL, 2, 0, 8 }, IBV_WC_LOC_QP_OP_ERR },
		{ { FLUSH_GLOBAL, FLUSH_RANGE, 0, (1U << 31) + 1 }, IBV_WC_LOC_LEN_ERR },
	};
	struct conn c;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		step("case %zu", i);
		flush_conn_create(&c, OPTIONS(), ACCESS_FLUSH(FLUSH_GLOBAL));
		conn_connect(&c);
		post_flush(&c, cases[i].flush);
		expect_send(&c, cases[i].status);
		conn_close(&c);
	}
}

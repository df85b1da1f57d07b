// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Lists of short requests that are alike, which both ends handle in runs. */
#include "conn.h"

#define LIST   100
#define ROUNDS 20

static struct request list[LIST];

/* Each is for the bytes after the one before it. */
static void make_list(const struct conn *c, enum ibv_wr_opcode opcode, uint32_t len)
{
	for (int i = 0; i < LIST; i++)
		request_init(&list[i], c, opcode, i * len, len);
}

static void post_list(struct conn *c)
{
	struct ibv_send_wr *bad;

	for (int i = 0; i < LIST; i++) {
		list[i].wr.wr_id = c->sends_posted++;
		list[i].wr.next = i + 1 < LIST ? &list[i + 1].wr : NULL;
	}
	check_ok(ibv_post_send(c->qp, &list->wr, &bad));
}

static void expect_sends(struct conn *c, int count, enum ibv_wc_status status)
{
	while (count--)
		expect_send(c, status);
}

PAIR_CASE(short_writes_with_a_gap)
{
	struct conn c;

	conn_open(&c, OPTIONS(.size = (LIST + 1) * 256, .depth = LIST));
	for (uint32_t len = 1; len <= 256; len += 5) {
		uint32_t gap = random_below(LIST);

		step("%u bytes, a gap before %u", len, gap);
		buffer_refill(&c.buf);
		barrier();
		if (active) {
			make_list(&c, IBV_WR_RDMA_WRITE, len);
			for (int i = gap; i < LIST; i++)
				list[i].wr.wr.rdma.remote_addr += len;
			post_list(&c);
			expect_sends(&c, LIST, IBV_WC_SUCCESS);
		} else {
			buffer_expect(&c.buf, 0, 0, gap * len);
			buffer_expect(&c.buf, (gap + 1) * len, gap * len, (LIST - gap) * len);
		}
		barrier();
		buffer_verify(&c.buf);
	}
	conn_close(&c);
}

/* Spoils request bad of the list, on both hosts, after the list has been made. */
typedef void spoiler(struct conn *c, uint32_t bad, uint32_t len);

/* All before the bad one take effect, and no other. */
static void fail_within_list(spoiler *spoil, enum ibv_wc_status status)
{
	const uint32_t len = 64;
	struct conn c;

	for (int round = 0; round < ROUNDS; round++) {
		uint32_t bad = 1 + random_below(LIST - 1);

		step("request %u is bad", bad);
		conn_open(&c, OPTIONS(.size = LIST * len, .depth = LIST));
		make_list(&c, IBV_WR_RDMA_WRITE, len);
		spoil(&c, bad, len);
		barrier();
		if (active) {
			post_list(&c);
			expect_sends(&c, bad, IBV_WC_SUCCESS);
			expect_send(&c, status);
			expect_sends(&c, LIST - bad - 1, IBV_WC_WR_FLUSH_ERR);
		} else {
			buffer_expect(&c.buf, 0, 0, bad * len);
		}
		conn_close(&c);
	}
}

static void end_remote_region(struct conn *c, uint32_t bad, uint32_t len)
{
	if (!active) {
		check_ok(ibv_dereg_mr(c->buf.mr));
		c->buf.mr = ibv_reg_mr(dev.pd, c->buf.data, (bad + 1) * len - 1, ACCESS_ALL);
		check(c->buf.mr);
	}
	buffer_share(&c->buf, c->buf.mr->rkey);
	make_list(c, IBV_WR_RDMA_WRITE, len);
}

PAIR_CASE(short_writes_pass_the_end_of_a_region)
{
	fail_within_list(end_remote_region, IBV_WC_REM_ACCESS_ERR);
}

static void change_rkey(struct conn *c, uint32_t bad, uint32_t len)
{
	list[bad].wr.wr.rdma.rkey ^= 1;
}

PAIR_CASE(short_writes_with_one_bad_rkey)
{
	fail_within_list(change_rkey, IBV_WC_REM_ACCESS_ERR);
}

static void change_lkey(struct conn *c, uint32_t bad, uint32_t len)
{
	list[bad].sge.lkey ^= 1;
}

PAIR_CASE(short_writes_with_one_bad_lkey)
{
	fail_within_list(change_lkey, IBV_WC_LOC_PROT_ERR);
}

PAIR_CASE(short_sends_keep_their_immediate_data)
{
	const uint32_t len = 32;
	struct conn c;

	conn_open(&c, OPTIONS(.size = LIST * len, .depth = LIST, .max_inline = len));
	for (int round = 0; round < ROUNDS; round++) {
		buffer_refill(&c.buf);
		make_list(&c, IBV_WR_SEND_WITH_IMM, len);
		for (int i = 0; i < LIST; i++) {
			list[i].wr.imm_data = i;
			list[i].wr.send_flags |= round % 2 ? IBV_SEND_INLINE : 0;
			if (!active)
				post_recv(&c, i * len, len);
		}
		barrier();
		if (active) {
			post_list(&c);
			expect_sends(&c, LIST, IBV_WC_SUCCESS);
		} else {
			for (int i = 0; i < LIST; i++)
				check_eq(expect_recv(&c, IBV_WC_SUCCESS).imm_data, i);
			buffer_expect(&c.buf, 0, 0, LIST * len);
		}
		buffer_verify(&c.buf);
	}
	conn_close(&c);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Memory windows, and the states of keys. The passive side binds; the active side accesses. */
#include <stdio.h>

#include "flush.h"

#define START 1000
#define LEN   6000

struct window {
	struct conn c;
	struct ibv_mw *mw;
	uint32_t rkey; /* of the latest bind */
};

/* The region allows no remote access by itself. */
static void window_open(struct window *w, enum ibv_mw_type type)
{
	conn_open(&w->c, OPTIONS(.mtu = IBV_MTU_1024));
	buffer_register(&w->c.buf, dev.pd, w->c.buf.iova,
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	check(w->mw = ibv_alloc_mw(dev.pd, type));
	w->rkey = w->mw->rkey;
}

static void window_close(struct window *w)
{
	barrier();
	if (w->mw)
		check_ok(ibv_dealloc_mw(w->mw));
	conn_close(&w->c);
}

static void post_bind(struct window *w, size_t offset, size_t len, unsigned int access)
{
	struct conn *c = &w->c;
	struct ibv_mw_bind bind = {
		.wr_id = c->sends_posted,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { c->buf.mr, c->buf.iova + offset, len, access },
	};
	struct request r;

	if (w->mw->type == IBV_MW_TYPE_1) {
		check_ok(ibv_bind_mw(c->qp, w->mw, &bind));
		c->sends_posted++;
		w->rkey = w->mw->rkey;
		return;
	}
	w->rkey = ibv_inc_rkey(w->rkey);
	request_init(&r, c, IBV_WR_BIND_MW, 0, 0);
	r.wr.bind_mw.mw = w->mw;
	r.wr.bind_mw.rkey = w->rkey;
	r.wr.bind_mw.bind_info = bind.bind_info;
	post(c, &r);
}

/* Bind, and give the peer the new key. */
static void grant(struct window *w, size_t offset, size_t len, unsigned int access)
{
	if (!active) {
		post_bind(w, offset, len, access);
		check_eq(expect_send(&w->c, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	}
	buffer_share(&w->c.buf, w->rkey);
}

static void post_invalidate(struct conn *c, enum ibv_wr_opcode opcode, uint32_t rkey, uint32_t len)
{
	struct request r;

	request_init(&r, c, opcode, START + LEN, len);
	r.wr.invalidate_rkey = rkey;
	post(c, &r);
}

static void invalidate(struct window *w)
{
	if (!active) {
		post_invalidate(&w->c, IBV_WR_LOCAL_INV, w->rkey, 0);
		check_eq(expect_send(&w->c, IBV_WC_SUCCESS).opcode, IBV_WC_LOCAL_INV);
	}
}

static void access_window(struct conn *c, enum ibv_wr_opcode opcode, size_t offset, uint32_t len,
			  bool allowed)
{
	barrier();
	if (active) {
		post_op(c, opcode, offset, len);
		expect_send(c, allowed ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR);
	}
	if (allowed && active == (opcode == IBV_WR_RDMA_READ))
		buffer_expect(&c->buf, offset, offset, len);
	barrier();
	buffer_verify(&c->buf);
}

static void write_succeeds(struct conn *c, size_t offset, uint32_t len)
{
	access_window(c, IBV_WR_RDMA_WRITE, offset, len, true);
}

static void write_fails(struct conn *c, size_t offset, uint32_t len)
{
	access_window(c, IBV_WR_RDMA_WRITE, offset, len, false);
}

PAIR_CASE(window_grants_only_its_range)
{
	struct window w;

	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		for (int shift = -1; shift <= 1; shift += 2) {
			step("type %d, shifted by %d", type, shift);
			window_open(&w, type);
			grant(&w, START, LEN, ACCESS_REMOTE);
			access_window(&w.c, IBV_WR_RDMA_READ, START, LEN / 2, true);
			write_succeeds(&w.c, START + LEN / 2, LEN / 2);
			write_fails(&w.c, START + shift, LEN);
			window_close(&w);
		}
	}
}

PAIR_CASE(window_grants_only_its_rights)
{
	struct window w;

	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		window_open(&w, type);
		grant(&w, START, LEN, IBV_ACCESS_REMOTE_READ);
		write_fails(&w.c, START, LEN);
		window_close(&w);
	}
}

PAIR_CASE(unbound_and_freed_windows_grant_nothing)
{
	struct window w;

	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		window_open(&w, type);
		buffer_share(&w.c.buf, w.rkey);
		write_fails(&w.c, START, LEN);
		window_close(&w);

		window_open(&w, type);
		grant(&w, START, LEN, ACCESS_REMOTE);
		if (!active)
			check(ibv_dereg_mr(w.c.buf.mr) != 0);
		check_ok(ibv_dealloc_mw(w.mw));
		w.mw = NULL;
		write_fails(&w.c, START, LEN);
		window_close(&w);
	}
}

PAIR_CASE(rebinding_makes_the_old_key_stale)
{
	struct window w;

	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		uint32_t stale = 0;

		window_open(&w, type);
		for (int i = 0; i < 4; i++) {
			step("type %d, bind %d", type, i);
			stale = w.c.buf.remote_key;
			grant(&w, i * LEN, LEN, ACCESS_REMOTE);
			write_succeeds(&w.c, i * LEN, LEN - 100);
			if (type == IBV_MW_TYPE_2 && i < 3)
				invalidate(&w);
		}
		w.c.buf.remote_key = stale;
		write_fails(&w.c, 4 * LEN - 100, 100);
		window_close(&w);
	}
}

PAIR_CASE(binding_no_bytes_revokes_a_type_1_window)
{
	struct window w;

	window_open(&w, IBV_MW_TYPE_1);
	grant(&w, START, LEN, ACCESS_REMOTE);
	grant(&w, START, 0, ACCESS_REMOTE);
	write_fails(&w.c, START, 1);
	window_close(&w);
}

PAIR_CASE(local_invalidate_revokes)
{
	struct window w;

	window_open(&w, IBV_MW_TYPE_2);
	grant(&w, START, LEN, ACCESS_REMOTE);
	invalidate(&w);
	write_fails(&w.c, START, LEN);
	window_close(&w);
}

static void send_with_invalidate(uint32_t len)
{
	struct window w;
	struct ibv_wc wc;

	window_open(&w, IBV_MW_TYPE_2);
	grant(&w, START, LEN, ACCESS_REMOTE);
	if (active) {
		/* The WRITE before it must land whole, as in a storage protocol's reply. */
		post_op(&w.c, IBV_WR_RDMA_WRITE, START, LEN / 2);
		post_invalidate(&w.c, IBV_WR_SEND_WITH_INV, w.c.buf.remote_key, len);
		expect_send(&w.c, IBV_WC_SUCCESS);
		expect_send(&w.c, IBV_WC_SUCCESS);
	} else {
		post_recv(&w.c, START + LEN, len);
		wc = expect_message(&w.c, START + LEN, len);
		/* Soft-RoCE passes on the kernel's flag, whose bit means something else here. */
		if (dev.xroce || !(wc.wc_flags & IBV_WC_IP_CSUM_OK))
			check(wc.wc_flags & IBV_WC_WITH_INV);
		check_eq(wc.invalidated_rkey, w.rkey);
		buffer_expect(&w.c.buf, START, START, LEN / 2);
		buffer_verify(&w.c.buf);
	}
	write_fails(&w.c, START + LEN / 2, LEN / 2);
	window_close(&w);
}

PAIR_CASE(send_with_invalidate_revokes)
{
	send_with_invalidate(100);
	send_with_invalidate(3001);
}

PAIR_CASE(type_2_window_belongs_to_its_qp)
{
	struct window w;
	struct conn other;

	window_open(&w, IBV_MW_TYPE_2);
	conn_open(&other, OPTIONS());
	grant(&w, START, LEN, ACCESS_REMOTE);
	other.buf.remote_iova = w.c.buf.remote_iova;
	other.buf.remote_key = w.c.buf.remote_key;
	write_fails(&other, START, LEN);
	conn_close(&other);
	window_close(&w);
}

PAIR_CASE(type_2_window_is_invalidated_only_through_its_qp)
{
	struct window w;
	struct conn other;

	window_open(&w, IBV_MW_TYPE_2);
	grant(&w, START, LEN, ACCESS_REMOTE);

	conn_open(&other, OPTIONS());
	if (!active) {
		post_invalidate(&other, IBV_WR_LOCAL_INV, w.rkey, 0);
		expect_send(&other, IBV_WC_MW_BIND_ERR);
		check_eq(conn_state(&other), IBV_QPS_ERR);
	}
	conn_close(&other);

	conn_open(&other, OPTIONS());
	if (active) {
		post_invalidate(&other, IBV_WR_SEND_WITH_INV, w.c.buf.remote_key, 0);
		expect_send(&other, IBV_WC_REM_ACCESS_ERR);
	} else {
		post_recv(&other, 0, 0);
		expect_recv(&other, IBV_WC_MW_BIND_ERR);
	}
	conn_close(&other);

	write_succeeds(&w.c, START, LEN);
	window_close(&w);
}

static void invalidation_fails(struct window *w, uint32_t rkey)
{
	post_invalidate(&w->c, IBV_WR_LOCAL_INV, rkey, 0);
	expect_send(&w->c, IBV_WC_MW_BIND_ERR);
	window_close(w);
}

SOLO_CASE(only_type_2_windows_are_invalidated)
{
	struct window w;

	window_open(&w, IBV_MW_TYPE_1);
	invalidation_fails(&w, w.rkey);
	window_open(&w, IBV_MW_TYPE_2);
	invalidation_fails(&w, w.c.buf.mr->rkey);
	window_open(&w, IBV_MW_TYPE_2);
	invalidation_fails(&w, w.rkey ^ 0x555500);
}

PAIR_CASE(window_allows_a_flush_of_its_range)
{
	struct window w;

	flush_conn_create(&w.c, OPTIONS(), 0);
	conn_connect(&w.c);
	check(w.mw = ibv_alloc_mw(dev.pd, IBV_MW_TYPE_2));
	w.rkey = w.mw->rkey;
	grant(&w, START, LEN, ACCESS_FLUSH(FLUSH_GLOBAL));
	if (active) {
		post_flush(&w.c, (struct flush){ FLUSH_GLOBAL, FLUSH_RANGE, START, LEN });
		post_flush(&w.c, (struct flush){ FLUSH_GLOBAL, FLUSH_REGION, 0, 0 });
		expect_send(&w.c, IBV_WC_SUCCESS);
		expect_send(&w.c, IBV_WC_SUCCESS);
		post_flush(&w.c, (struct flush){ FLUSH_GLOBAL, FLUSH_RANGE, START, LEN + 1 });
		expect_send(&w.c, IBV_WC_REM_ACCESS_ERR);
	}
	window_close(&w);
}

PAIR_CASE(zero_based_window)
{
	struct window w;

	window_open(&w, IBV_MW_TYPE_2);
	grant(&w, START, LEN, ACCESS_REMOTE | IBV_ACCESS_ZERO_BASED);
	w.c.buf.remote_iova = -START;
	write_succeeds(&w.c, START + 7, LEN - 7);
	window_close(&w);
}

static void bind_fails(struct window *w, size_t offset, size_t len)
{
	post_bind(w, offset, len, ACCESS_REMOTE);
	expect_send(&w->c, IBV_WC_MW_BIND_ERR);
	window_close(w);
}

SOLO_CASE(bad_binds_fail)
{
	struct window w;

	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		step("type %d, beyond the region", type);
		window_open(&w, type);
		bind_fails(&w, 1, w.c.buf.size);

		step("type %d, the region forbids binding", type);
		window_open(&w, type);
		buffer_register(&w.c.buf, dev.pd, w.c.buf.iova, IBV_ACCESS_LOCAL_WRITE);
		bind_fails(&w, START, LEN);

		step("type %d, the region is not writable", type);
		window_open(&w, type);
		buffer_register(&w.c.buf, dev.pd, w.c.buf.iova, IBV_ACCESS_MW_BIND);
		bind_fails(&w, START, LEN);

		step("type %d, the region is zero-based", type);
		window_open(&w, type);
		buffer_register(&w.c.buf, dev.pd, 0, ACCESS_ALL | IBV_ACCESS_ZERO_BASED);
		bind_fails(&w, START, LEN);

		step("type %d, the region is not persistent", type);
		window_open(&w, type);
		post_bind(&w, START, LEN, ACCESS_FLUSH(FLUSH_PERSISTENT));
		expect_send(&w.c, IBV_WC_MW_BIND_ERR);
		window_close(&w);
	}

	step("type 2, no bytes");
	window_open(&w, IBV_MW_TYPE_2);
	bind_fails(&w, START, 0);

	step("type 2, still bound");
	window_open(&w, IBV_MW_TYPE_2);
	post_bind(&w, START, LEN, ACCESS_REMOTE);
	expect_send(&w.c, IBV_WC_SUCCESS);
	bind_fails(&w, START, LEN);
}

/* It changes nothing, and the key stays dead. Prints the key, which the daemon's log must name. */
PAIR_CASE(second_invalidation_is_harmless)
{
	struct window w;

	if (!dev.xroce)
		skip("devices differ on whether this is an error");
	window_open(&w, IBV_MW_TYPE_2);
	grant(&w, START, LEN, ACCESS_REMOTE);
	invalidate(&w);
	invalidate(&w);
	printf("key %x: invalidated twice\n", w.c.buf.remote_key);
	write_fails(&w.c, START, LEN);
	window_close(&w);
}

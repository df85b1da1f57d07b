// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The limits that ibv_query_device() reports are those that are enforced. */
#include "conn.h"

static struct conn base;

static struct ibv_qp *create_qp(struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = base.send_cq,
		.recv_cq = base.recv_cq,
		.cap = cap,
	};

	return ibv_create_qp(dev.pd, &init);
}

static struct ibv_srq *create_srq(uint32_t max_wr, uint32_t max_sge)
{
	return ibv_create_srq(dev.pd,
			      &(struct ibv_srq_init_attr){ .attr = { max_wr, max_sge, 0 } });
}

SOLO_CASE(sizes_are_limited_as_reported)
{
	const uint32_t wr = dev.attr.max_qp_wr, sge = dev.attr.max_sge;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_cq *cq;

	conn_create(&base, OPTIONS());
	check(qp = create_qp((struct ibv_qp_cap){ wr, wr, sge, sge, 0 }));
	check_ok(ibv_destroy_qp(qp));
	check_refused(create_qp((struct ibv_qp_cap){ wr + 1, 1, 1, 1, 0 }), EINVAL);
	check_refused(create_qp((struct ibv_qp_cap){ 1, wr + 1, 1, 1, 0 }), EINVAL);
	check_refused(create_qp((struct ibv_qp_cap){ 1, 1, sge + 1, 1, 0 }), EINVAL);
	check_refused(create_qp((struct ibv_qp_cap){ 1, 1, 1, sge + 1, 0 }), EINVAL);
	check_refused(create_qp((struct ibv_qp_cap){ 1, 1, 1, 1, 1 << 20 }), EINVAL);

	check(srq = create_srq(dev.attr.max_srq_wr, dev.attr.max_srq_sge));
	check_ok(ibv_destroy_srq(srq));
	check_refused(create_srq(dev.attr.max_srq_wr + 1, 1), EINVAL);
	check_refused(create_srq(1, dev.attr.max_srq_sge + 1), EINVAL);

	check(cq = ibv_create_cq(dev.context, dev.attr.max_cqe, NULL, NULL, 0));
	check_ok(ibv_destroy_cq(cq));
	check_refused(ibv_create_cq(dev.context, dev.attr.max_cqe + 1, NULL, NULL, 0), EINVAL);
	check_refused(ibv_create_cq(dev.context, 0, NULL, NULL, 0), EINVAL);
	check_refused(ibv_create_cq(dev.context, 1, NULL, NULL, dev.context->num_comp_vectors),
		      EINVAL);
	conn_destroy(&base);
}

static void need_xroce(void)
{
	if (!dev.xroce)
		skip("other devices have smaller limits, or share them among programs");
}

SOLO_CASE(cq_holds_a_million_completions)
{
	const uint64_t count = 1000000;
	struct request r;
	struct conn c;

	need_xroce();
	conn_open(&c, OPTIONS(.depth = 4096));
	check_ok(ibv_resize_cq(c.send_cq, count));
	conn_move(&c, IBV_QPS_ERR);
	request_init(&r, &c, IBV_WR_SEND, 0, 0);
	while (c.sends_posted < count)
		wait_until(try_post(&c, &r) == 0);
	while (c.sends_done < count)
		expect_send(&c, IBV_WC_WR_FLUSH_ERR);
	check(!is_readable(dev.context->async_fd));
	conn_close(&c);
}

/*
 * Fill the device, beside the `used` objects that are there already, and check that it still works.
 * Closing the context has to free them all, so they get a PD that main() will not try to free.
 */
static void fill(int limit, int used, void *(*create)(void), int (*destroy)(void *))
{
	struct ibv_pd *first_pd = dev.pd;
	void *last = NULL;

	need_xroce();
	check(dev.pd = ibv_alloc_pd(dev.context));
	conn_open(&base, OPTIONS());
	for (int i = used; i < limit; i++)
		if (!(last = create()))
			fail("object %d of %d was refused: %m", i + 1, limit);
	check_refused(create(), ENOMEM);
	check_ok(destroy(last));
	check(create());

	post_op(&base, IBV_WR_RDMA_READ, 0, 0);
	expect_send(&base, IBV_WC_SUCCESS);
	dev.pd = first_pd;
}

#define COUNT_CASE(kind, used, creation, destructor)                       \
	static void *make_##kind(void)                                     \
	{                                                                  \
		return creation;                                           \
	}                                                                  \
	static int free_##kind(void *object)                               \
	{                                                                  \
		return destructor(object);                                 \
	}                                                                  \
	SOLO_CASE(max_##kind##_is_exact)                                   \
	{                                                                  \
		fill(dev.attr.max_##kind, used, make_##kind, free_##kind); \
	}

COUNT_CASE(qp, 1, create_qp((struct ibv_qp_cap){ 1, 1, 1, 1, 0 }), ibv_destroy_qp)
COUNT_CASE(cq, 2, ibv_create_cq(dev.context, 1, NULL, NULL, 0), ibv_destroy_cq)
COUNT_CASE(srq, 0, create_srq(1, 1), ibv_destroy_srq)
COUNT_CASE(pd, 2, ibv_alloc_pd(dev.context), ibv_dealloc_pd)
COUNT_CASE(mr, 1, ibv_reg_mr(dev.pd, &base, 1, 0), ibv_dereg_mr)
COUNT_CASE(mw, 0, ibv_alloc_mw(dev.pd, IBV_MW_TYPE_2), ibv_dealloc_mw)
COUNT_CASE(ah, 0, ibv_create_ah(dev.pd, &base.attr.ah_attr), ibv_destroy_ah)

/* Every QP is connected and carries a byte. They share the CQs and the buffer. */
PAIR_CASE(sixteen_thousand_qps_carry_traffic)
{
	enum {
		COUNT = 16384
	};
	static struct ibv_qp *qps[COUNT];
	struct conn c;

	need_xroce();
	conn_open(&base, OPTIONS(.depth = COUNT / 4));
	c = base;
	for (int i = 0; i < COUNT; i++) {
		check(c.qp = qps[i] = create_qp((struct ibv_qp_cap){ 1, 1, 1, 1, 0 }));
		c.attr.dest_qp_num = exchange_one(c.qp->qp_num);
		for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
			conn_move(&c, state);
	}
	barrier();
	for (int i = 0; active && i < COUNT; i++) {
		c.qp = qps[i];
		post_op(&c, IBV_WR_RDMA_WRITE, i, 1);
	}
	for (int i = 0; active && i < COUNT; i++)
		check_eq(next_completion(base.send_cq).status, IBV_WC_SUCCESS);
	if (!active)
		buffer_expect(&base.buf, 0, 0, COUNT);
	barrier();
	for (int i = 0; i < COUNT; i++)
		check_ok(ibv_destroy_qp(qps[i]));
	conn_close(&base);
}

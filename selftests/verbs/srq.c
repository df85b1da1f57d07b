// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Shared receive queues. */
#include "conn.h"

#define SLOT 3000

struct shared {
	struct ibv_srq *srq;
	struct conn conns[2];
	struct buffer *buf; /* where all the receives point */
	uint64_t posted, done;
};

static void shared_open(struct shared *s, uint32_t depth)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = 1 } };

	*s = (struct shared){ .buf = &s->conns[0].buf };
	check(s->srq = ibv_create_srq(dev.pd, &init));
	check(init.attr.max_wr >= depth);
	for (size_t i = 0; i < ARRAY_SIZE(s->conns); i++)
		conn_open(&s->conns[i],
			  OPTIONS(.srq = s->srq, .size = 100 * SLOT, .mtu = IBV_MTU_1024));
}

static void shared_close(struct shared *s)
{
	check_eq(ibv_destroy_srq(s->srq), EBUSY);
	for (size_t i = 0; i < ARRAY_SIZE(s->conns); i++)
		conn_close(&s->conns[i]);
	check_ok(ibv_destroy_srq(s->srq));
}

static void shared_post(struct shared *s, int count)
{
	for (; count--; s->posted++) {
		struct ibv_sge sge = buffer_sge(s->buf, s->posted * SLOT, SLOT);
		struct ibv_recv_wr *bad, wr = { .wr_id = s->posted, .sg_list = &sge, .num_sge = 1 };

		check_ok(ibv_post_srq_recv(s->srq, &wr, &bad));
	}
}

/* The QPs take turns, and the receives must be used in the order they were posted. */
static void shared_transfer(struct shared *s, int count)
{
	for (; count--; s->done++) {
		struct conn *c = &s->conns[s->done % 2];
		size_t offset = s->done * SLOT;

		barrier();
		if (active) {
			post_op(c, IBV_WR_SEND, offset, SLOT - 1);
			expect_send(c, IBV_WC_SUCCESS);
		} else {
			c->recvs_done = s->done;
			check_eq(expect_recv(c, IBV_WC_SUCCESS).byte_len, SLOT - 1);
			buffer_expect(s->buf, offset, offset, SLOT - 1);
		}
	}
}

static struct ibv_srq_attr shared_query(const struct shared *s)
{
	struct ibv_srq_attr attr;

	check_ok(ibv_query_srq(s->srq, &attr));
	return attr;
}

PAIR_CASE(srq_limit_fires_once)
{
	struct shared s;

	shared_open(&s, 16);
	shared_post(&s, 10);
	check_eq(ibv_modify_srq(s.srq, &(struct ibv_srq_attr){ .srq_limit = 1000 }, IBV_SRQ_LIMIT),
		 EINVAL);
	check_ok(ibv_modify_srq(s.srq, &(struct ibv_srq_attr){ .srq_limit = 5 }, IBV_SRQ_LIMIT));
	shared_transfer(&s, 5);
	check_eq(shared_query(&s).srq_limit, 5);
	check(!is_readable(dev.context->async_fd));
	shared_transfer(&s, 1);
	if (!active) {
		expect_event(IBV_EVENT_SRQ_LIMIT_REACHED, s.srq);
		check_eq(shared_query(&s).srq_limit, 0);
	}
	shared_transfer(&s, 4);
	check(!is_readable(dev.context->async_fd));
	shared_close(&s);
}

PAIR_CASE(srq_resize_keeps_receives)
{
	struct shared s;

	shared_open(&s, 7);
	shared_post(&s, 5);
	shared_transfer(&s, 5);
	if (!active) {
		/* These wrap around the end of the old ring. */
		shared_post(&s, 6);
		check_eq(ibv_modify_srq(s.srq, &(struct ibv_srq_attr){ .max_wr = 2 },
					IBV_SRQ_MAX_WR),
			 EINVAL);
		check_ok(ibv_modify_srq(s.srq, &(struct ibv_srq_attr){ .max_wr = 60 },
					IBV_SRQ_MAX_WR));
		check(shared_query(&s).max_wr >= 60);
		shared_post(&s, 54);
	}
	shared_transfer(&s, 60);
	shared_close(&s);
}

PAIR_CASE(srq_outlives_a_failed_qp)
{
	struct shared s;

	shared_open(&s, 16);
	shared_post(&s, 4);
	shared_transfer(&s, 2);
	barrier();
	conn_move(&s.conns[1], IBV_QPS_ERR);
	expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, s.conns[1].qp);
	expect_empty(s.conns[1].recv_cq);
	shared_transfer(&s, 1);
	shared_close(&s);
}

PAIR_CASE(empty_srq_makes_the_sender_wait)
{
	struct shared s;

	shared_open(&s, 16);
	if (active)
		post_op(&s.conns[0], IBV_WR_SEND, 0, SLOT);
	barrier();
	if (active) {
		expect_send(&s.conns[0], IBV_WC_SUCCESS);
	} else {
		shared_post(&s, 1);
		expect_message(&s.conns[0], 0, SLOT);
	}
	shared_close(&s);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Posting to a connection, and checking what comes back. */
#include <endian.h>
#include <poll.h>

#include "conn.h"

void request_init(struct request *r, const struct conn *c, enum ibv_wr_opcode opcode, size_t offset,
		  uint32_t len)
{
	struct ibv_send_wr *wr = &r->wr;

	r->sge = buffer_sge(&c->buf, offset, len);
	*wr = (struct ibv_send_wr){
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = &r->sge,
		.num_sge = len > 0,
	};
	if (opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		wr->imm_data = htobe32(IMMEDIATE);

	if (c->qp->qp_type == IBV_QPT_UD) {
		wr->wr.ud.ah = c->ah;
		wr->wr.ud.remote_qpn = c->attr.dest_qp_num;
		wr->wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.remote_addr = c->buf.remote_iova + offset;
		wr->wr.atomic.rkey = c->buf.remote_key;
	} else {
		wr->wr.rdma.remote_addr = c->buf.remote_iova + offset;
		wr->wr.rdma.rkey = c->buf.remote_key;
	}
}

int try_post(struct conn *c, struct request *r)
{
	struct ibv_send_wr *bad;
	int err;

	r->wr.wr_id = c->sends_posted;
	err = ibv_post_send(c->qp, &r->wr, &bad);
	c->sends_posted += !err;
	return err;
}

int try_post_recv(struct conn *c, struct ibv_sge *list, int count)
{
	struct ibv_recv_wr *bad,
		wr = { .wr_id = c->recvs_posted, .sg_list = list, .num_sge = count };
	int err = ibv_post_recv(c->qp, &wr, &bad);

	c->recvs_posted += !err;
	return err;
}

void post(struct conn *c, struct request *r)
{
	check_ok(try_post(c, r));
}

void post_op(struct conn *c, enum ibv_wr_opcode opcode, size_t offset, uint32_t len)
{
	struct request r;

	request_init(&r, c, opcode, offset, len);
	post(c, &r);
}

void post_recv(struct conn *c, size_t offset, uint32_t len)
{
	struct ibv_sge sge = buffer_sge(&c->buf, offset, len);

	check_ok(try_post_recv(c, &sge, len > 0));
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	wait_until(ibv_poll_cq(cq, 1, &wc) == 1);
	return wc;
}

void expect_empty(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	if (ibv_poll_cq(cq, 1, &wc))
		fail("request %llu should not have completed (%s)", (unsigned long long)wc.wr_id,
		     ibv_wc_status_str(wc.status));
}

static struct ibv_wc next_in_order(const struct conn *c, struct ibv_cq *cq, uint64_t *done)
{
	struct ibv_wc wc = next_completion(cq);

	check_eq(wc.qp_num, c->qp->qp_num);
	check_eq(wc.wr_id, *done);
	++*done;
	return wc;
}

static struct ibv_wc with_status(struct ibv_wc wc, enum ibv_wc_status status, const char *queue)
{
	if (wc.status != status)
		fail("%s %llu ended with '%s', not '%s'", queue, (unsigned long long)wc.wr_id,
		     ibv_wc_status_str(wc.status), ibv_wc_status_str(status));
	return wc;
}

struct ibv_wc next_send(struct conn *c)
{
	return next_in_order(c, c->send_cq, &c->sends_done);
}

struct ibv_wc expect_send(struct conn *c, enum ibv_wc_status status)
{
	return with_status(next_send(c), status, "send");
}

struct ibv_wc expect_recv(struct conn *c, enum ibv_wc_status status)
{
	return with_status(next_in_order(c, c->recv_cq, &c->recvs_done), status, "receive");
}

static uint32_t grh_size(const struct conn *c)
{
	return c->qp->qp_type == IBV_QPT_UD ? GRH_SIZE : 0;
}

struct ibv_wc expect_message(struct conn *c, size_t offset, uint32_t len)
{
	struct ibv_wc wc = expect_recv(c, IBV_WC_SUCCESS);

	check_eq(wc.opcode, IBV_WC_RECV);
	check_eq(wc.byte_len, grh_size(c) + len);
	buffer_accept(&c->buf, offset, grh_size(c));
	buffer_expect(&c->buf, offset + grh_size(c), offset, len);
	buffer_verify_range(&c->buf, offset, wc.byte_len);
	return wc;
}

void send_message(struct conn *c, size_t offset, uint32_t len)
{
	if (!active)
		post_recv(c, offset, grh_size(c) + len);
	barrier();
	if (active) {
		post_op(c, IBV_WR_SEND, offset, len);
		expect_send(c, IBV_WC_SUCCESS);
	} else {
		expect_message(c, offset, len);
	}
}

bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 1;
}

void expect_event(enum ibv_event_type type, const void *object)
{
	struct ibv_async_event event;

	wait_until(is_readable(dev.context->async_fd));
	check_ok(ibv_get_async_event(dev.context, &event));
	ibv_ack_async_event(&event);
	if (event.event_type != type)
		fail("the event is '%s', not '%s'", ibv_event_type_str(event.event_type),
		     ibv_event_type_str(type));
	/* The union's pointers share their place. */
	check((void *)event.element.qp == object);
}

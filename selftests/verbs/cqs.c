// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Completion queues and their events. */
#include "conn.h"

/* In a solo case the QP talks to itself. The receive has completed when this returns. */
static void complete_receive(struct conn *c, unsigned int flags)
{
	struct request r;

	post_recv(c, 0, 0);
	request_init(&r, c, IBV_WR_SEND, 0, 0);
	r.wr.send_flags |= flags;
	post(c, &r);
	expect_send(c, IBV_WC_SUCCESS);
}

static void expect_receives(struct conn *c)
{
	while (c->recvs_done < c->recvs_posted)
		expect_recv(c, IBV_WC_SUCCESS);
}

static struct ibv_comp_channel *open_with_channel(struct conn *c)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(dev.context);

	check(channel);
	conn_open(c, OPTIONS(.channel = channel));
	return channel;
}

static void close_with_channel(struct conn *c)
{
	struct ibv_comp_channel *channel = c->recv_cq->channel;

	conn_close(c);
	check(!is_readable(channel->fd));
	check_ok(ibv_destroy_comp_channel(channel));
}

static void expect_notification(struct conn *c)
{
	struct ibv_cq *cq;
	void *context;

	wait_until(is_readable(c->recv_cq->channel->fd));
	check_ok(ibv_get_cq_event(c->recv_cq->channel, &cq, &context));
	check(cq == c->recv_cq && context == c);
	ibv_ack_cq_events(cq, 1);
}

/* The query is a round trip to the device, after which a notification would have shown. */
static void expect_no_notification(struct conn *c)
{
	conn_state(c);
	check(!is_readable(c->recv_cq->channel->fd));
}

SOLO_CASE(one_notification_per_arming)
{
	struct conn c;

	open_with_channel(&c);
	complete_receive(&c, 0);
	expect_receives(&c);
	expect_no_notification(&c);
	for (int i = 0; i < 3; i++) {
		check_ok(ibv_req_notify_cq(c.recv_cq, 0));
		expect_no_notification(&c);
		complete_receive(&c, 0);
		complete_receive(&c, 0);
		expect_notification(&c);
		expect_no_notification(&c);
		expect_receives(&c);
	}
	close_with_channel(&c);
}

SOLO_CASE(solicited_notification)
{
	struct conn c;

	open_with_channel(&c);
	check_ok(ibv_req_notify_cq(c.recv_cq, 1));
	complete_receive(&c, 0);
	expect_no_notification(&c);
	complete_receive(&c, IBV_SEND_SOLICITED);
	expect_notification(&c);
	expect_receives(&c);

	step("asking for less does not narrow an earlier request");
	check_ok(ibv_req_notify_cq(c.recv_cq, 0));
	check_ok(ibv_req_notify_cq(c.recv_cq, 1));
	complete_receive(&c, 0);
	expect_notification(&c);
	expect_receives(&c);

	step("an error counts as solicited");
	check_ok(ibv_req_notify_cq(c.recv_cq, 1));
	post_recv(&c, 0, 0);
	conn_move(&c, IBV_QPS_ERR);
	expect_notification(&c);
	close_with_channel(&c);
}

/* Arm, poll again, sleep: a wake-up lost in between would hang this. */
PAIR_CASE(no_notification_is_lost)
{
	struct ibv_wc wc;
	struct conn c;

	open_with_channel(&c);
	post_recv(&c, 0, 0);
	for (int i = 0; i < 2000; i++) {
		post_recv(&c, 0, 0);
		if (active)
			post_op(&c, IBV_WR_SEND, 0, 0);
		check_ok(ibv_req_notify_cq(c.recv_cq, 0));
		while (!ibv_poll_cq(c.recv_cq, 1, &wc)) {
			expect_notification(&c);
			check_ok(ibv_req_notify_cq(c.recv_cq, 0));
		}
		check_eq(wc.status, IBV_WC_SUCCESS);
		check_eq(wc.wr_id, c.recvs_done++);
		if (!active)
			post_op(&c, IBV_WR_SEND, 0, 0);
		expect_send(&c, IBV_WC_SUCCESS);
	}
	close_with_channel(&c);
}

/* Destroying must not wait for events that were never read, and must withdraw them. */
SOLO_CASE(unread_notification_goes_with_its_cq)
{
	struct ibv_comp_channel *channel;
	struct conn c;

	channel = open_with_channel(&c);
	check_ok(ibv_req_notify_cq(c.recv_cq, 0));
	complete_receive(&c, 0);
	expect_notification(&c);
	check_ok(ibv_req_notify_cq(c.recv_cq, 0));
	complete_receive(&c, 0);
	wait_until(is_readable(channel->fd));
	expect_receives(&c);
	close_with_channel(&c);
}

/* Far more than the channel's descriptor can hold. */
SOLO_CASE(thousands_of_unread_notifications_go_with_their_cq)
{
	struct conn c;

	open_with_channel(&c);
	for (int i = 0; i < 2000; i++) {
		check_ok(ibv_req_notify_cq(c.recv_cq, 0));
		complete_receive(&c, 0);
		expect_receives(&c);
	}
	close_with_channel(&c);
}

SOLO_CASE(unread_event_goes_with_its_qp)
{
	struct conn conns[2];

	for (int i = 0; i < 2; i++) {
		conn_open(&conns[i], OPTIONS());
		conns[i].attr.qp_state = IBV_QPS_SQD;
		conns[i].attr.en_sqd_async_notify = 1;
		check_ok(ibv_modify_qp(conns[i].qp, &conns[i].attr,
				       IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
		wait_until(is_readable(dev.context->async_fd));
	}
	conn_close(&conns[0]);
	expect_event(IBV_EVENT_SQ_DRAINED, conns[1].qp);
	check(!is_readable(dev.context->async_fd));
	conn_close(&conns[1]);
}

SOLO_CASE(cq_resize_keeps_completions)
{
	struct conn c;

	conn_open(&c, OPTIONS(.recv_cqe = 7));
	for (int i = 0; i < 5; i++)
		complete_receive(&c, 0);
	expect_receives(&c);
	/* These wrap around the end of the old ring. */
	for (int i = 0; i < 6; i++)
		complete_receive(&c, 0);
	check_eq(ibv_resize_cq(c.recv_cq, 2), EINVAL);
	check_eq(ibv_resize_cq(c.recv_cq, dev.attr.max_cqe + 1), EINVAL);
	check_ok(ibv_resize_cq(c.recv_cq, 100));
	check(c.recv_cq->cqe >= 100);
	for (int i = 6; i < 100; i++)
		complete_receive(&c, 0);
	for (int i = 0; i < 97; i++)
		expect_recv(&c, IBV_WC_SUCCESS);
	check_ok(ibv_resize_cq(c.recv_cq, 3));
	expect_receives(&c);
	complete_receive(&c, 0);
	expect_receives(&c);
	conn_close(&c);
}

SOLO_CASE(cq_overrun_is_reported)
{
	struct conn c;

	conn_open(&c, OPTIONS(.recv_cqe = 5));
	for (int i = 0; i < c.recv_cq->cqe; i++)
		complete_receive(&c, 0);
	check(!is_readable(dev.context->async_fd));
	post_recv(&c, 0, 0);
	post_op(&c, IBV_WR_SEND, 0, 0);
	expect_event(IBV_EVENT_CQ_ERR, c.recv_cq);
	if (dev.xroce) {
		expect_event(IBV_EVENT_QP_FATAL, c.qp);
		check_eq(conn_state(&c), IBV_QPS_ERR);
	}
	/* What was in the queue is still good. */
	for (int i = 0; i < c.recv_cq->cqe; i++)
		expect_recv(&c, IBV_WC_SUCCESS);
	conn_destroy(&c);
}

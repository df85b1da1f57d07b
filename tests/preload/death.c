// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The test ends the daemon when a case says "ready". */
#include "rig.h"

static void expect_flushed(struct rig *rig, const struct ibv_qp *qp, uint64_t first, uint64_t end)
{
	for (uint64_t id = first; id < end; id++) {
		struct ibv_wc wc = rig_completion(rig);

		CHECK(wc.status == IBV_WC_WR_FLUSH_ERR && wc.wr_id == id &&
		      wc.qp_num == qp->qp_num);
	}
}

static void expect_no_more(struct rig *rig)
{
	CHECK(!rig_post_send(rig, 999));
	expect_flushed(rig, rig->sender, 999, 1000);
}

/* With no receive posted the sends stay outstanding, and they are more than the CQ holds. */
CASE(poller_sees_sends_flushed)
{
	struct rig rig;

	rig_open(&rig);
	rig_exchange(&rig);
	for (uint64_t id = 0; id < RIG_DEPTH; id++)
		CHECK(!rig_post_send(&rig, id));
	announce("ready");
	expect_flushed(&rig, rig.sender, 0, RIG_DEPTH);
	expect_no_more(&rig);
	rig_close(&rig);
}

CASE(requests_are_flushed_with_little_address_space)
{
	struct rig rig;

	rig_open(&rig);
	CHECK(ibv_create_cq(rig.context, 30000, NULL, NULL, 0));
	leave_address_space(1 << 20);
	CHECK(!rig_post_send(&rig, 0));
	announce("ready");
	expect_flushed(&rig, rig.sender, 0, 1);
}

static void check_receives_flushed(struct rig *rig)
{
	rig_exchange(rig);
	for (uint64_t id = 0; id < 5; id++)
		CHECK(!rig_post_recv(rig, id));
	CHECK(!ibv_resize_cq(rig->cq, 100));
	announce("ready");
	expect_flushed(rig, rig->receiver, 0, 5);
	CHECK(!rig_post_recv(rig, 5));
	expect_flushed(rig, rig->receiver, 5, 6);
	expect_no_more(rig);
	rig_close(rig);
}

CASE(poller_sees_receives_flushed)
{
	struct rig rig;

	rig_open(&rig);
	check_receives_flushed(&rig);
}

CASE(poller_sees_shared_receives_flushed)
{
	struct rig rig;

	rig_open_with_srq(&rig);
	CHECK(!ibv_modify_srq(rig.srq, &(struct ibv_srq_attr){ .max_wr = 100 }, IBV_SRQ_MAX_WR));
	check_receives_flushed(&rig);
}

CASE(blocked_verbs_return)
{
	struct blocked completion, async;
	struct rig rig;

	rig_open(&rig);
	/* An acknowledged event, for which destroying the CQ must then account. */
	CHECK(!ibv_req_notify_cq(rig.cq, 0));
	rig_exchange(&rig);
	CHECK(!get_cq_event(rig.channel));
	block_in(&completion, get_cq_event, rig.channel);
	block_in(&async, get_async_event, rig.context);
	announce("ready");
	CHECK(!pthread_join(completion.thread, NULL) && completion.result == -1);
	CHECK(completion.error == EIO);
	CHECK(!pthread_join(async.thread, NULL) && async.result == IBV_EVENT_DEVICE_FATAL);
	FAILS(get_async_event(rig.context), EIO);
	CHECK(!fcntl(rig.channel->fd, F_SETFL, O_NONBLOCK));
	FAILS(get_cq_event(rig.channel), EIO);
	REFUSED(ibv_alloc_pd(rig.context), EIO);
	rig_close(&rig);
}

CASE(blocked_cm_calls_return)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id = resolve_loopback(channel);
	struct blocked waiter;

	CHECK(!get_cm_event(channel));
	block_in(&waiter, get_cm_event, channel);
	announce("ready");
	CHECK(!pthread_join(waiter.thread, NULL) && waiter.result == -1 && waiter.error == ENODEV);
	FAILS(rdma_resolve_route(id, 1000), ENODEV);
	CHECK(!rdma_destroy_id(id));
	rdma_destroy_event_channel(channel);
}

CASE(new_daemon_is_found)
{
	struct rig old, new;

	rig_open(&old);
	announce("ready");
	AWAIT(device_count() == 0);
	announce("alone");
	AWAIT(device_count() == 1);
	rig_open(&new);
	expect_no_more(&old);
	/* The new daemon gives out the same numbers, and must not hear about the old objects. */
	rig_close(&old);
	rig_exchange(&new);
	rig_close(&new);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The test deletes the interface when a case says "ready". */
#include "rig.h"

/* Flushing it will raise an event on the channel. */
static struct ibv_qp *armed_qp(struct rig *rig, struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq = ibv_create_cq(rig->context, 1, NULL, channel, 0);
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
	struct ibv_recv_wr wr = { .wr_id = 0 }, *bad;
	struct ibv_qp *qp;

	CHECK(cq && (qp = ibv_create_qp(rig->pd, &init)));
	rig_connect(qp, qp);
	CHECK(!ibv_req_notify_cq(cq, 0) && !ibv_post_recv(qp, &wr, &bad));
	return qp;
}

CASE(root_deletes_the_interface)
{
	struct ibv_comp_channel *unread, *late;
	struct blocked waiter;
	struct ibv_qp *qps[3];
	struct rig rig;

	rig_open(&rig);
	CHECK(unread = ibv_create_comp_channel(rig.context));
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		qps[i] = armed_qp(&rig, unread);
	block_in(&waiter, get_cq_event, rig.channel);
	announce("ready");
	CHECK(!pthread_join(waiter.thread, NULL) && waiter.result == -1 && waiter.error == EIO);

	/* Each flush has raised an event. Destroying a CQ must not wait for one that is unread. */
	CHECK(!get_cq_event(unread));
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		struct ibv_cq *cq = qps[i]->recv_cq;

		CHECK(!ibv_destroy_qp(qps[i]) && !ibv_destroy_cq(cq));
	}
	FAILS(get_cq_event(unread), EIO);
	CHECK(late = ibv_create_comp_channel(rig.context));
	FAILS(get_cq_event(late), EIO);
	rig_close(&rig);
}

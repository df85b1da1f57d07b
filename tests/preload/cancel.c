// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* pthread_cancel() of threads that are inside the library. */
#include <limits.h>

#include "rig.h"

struct doomed {
	void (*call)(struct rig *rig);
	struct rig *rig;
	bool returned;
};

static void *call_with_cancellation_pending(void *arg)
{
	struct doomed *doomed = arg;

	CHECK(!pthread_cancel(pthread_self()));
	doomed->call(doomed->rig);
	doomed->returned = true;
	pthread_testcancel();
	return NULL;
}

static void expect_cancelled(pthread_t thread)
{
	void *result;

	CHECK(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
}

/* The thread ends at the first cancellation point that the call reaches. */
static bool is_cancellation_point(void (*call)(struct rig *rig), struct rig *rig)
{
	struct doomed doomed = { call, rig, false };
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, call_with_cancellation_pending, &doomed));
	expect_cancelled(thread);
	return !doomed.returned;
}

static void post_send(struct rig *rig)
{
	rig_post_send(rig, 0);
}

static void post_with_wr_calls(struct rig *rig)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(rig->sender);

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	ibv_wr_complete(qp);
}

/* A new context's worker is asleep, so the first request is the one that must wake it. */
static void check_poster_cancelled(void (*post)(struct rig *rig))
{
	struct rig rig;

	rig_open(&rig);
	CHECK(!rig_post_recv(&rig, 0));
	CHECK(is_cancellation_point(post, &rig));
	for (int i = 0; i < 2; i++)
		CHECK(rig_completion(&rig).status == IBV_WC_SUCCESS);
	rig_exchange(&rig);
	rig_close(&rig);
}

CASE(cancelled_poster_wakes_the_daemon)
{
	check_poster_cancelled(post_send);
}

CASE(cancelled_poster_unlocks_the_send_queue)
{
	check_poster_cancelled(post_with_wr_calls);
}

static void post_recv(struct rig *rig)
{
	CHECK(!rig_post_recv(rig, 7));
}

CASE(cancelled_receiver_wakes_the_daemon)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };
	struct rig rig;

	rig_open(&rig);
	CHECK(!ibv_modify_qp(rig.receiver, &error, IBV_QP_STATE));
	CHECK(!is_cancellation_point(post_recv, &rig));
	CHECK(rig_completion(&rig).wr_id == 7);
}

static void run_commands(struct rig *rig)
{
	struct ibv_mr *mr = ibv_reg_mr(rig->pd, rig, sizeof(*rig), IBV_ACCESS_LOCAL_WRITE);
	struct ibv_qp *qp = rig_create_qp(rig, NULL);
	int fd = dup(rig->context->cmd_fd);
	char path[PATH_MAX];

	CHECK(mr && !ibv_dereg_mr(mr) && !ibv_destroy_qp(qp));
	CHECK(!ibv_resize_cq(rig->cq, 100));
	CHECK(realpath("/sys/class/infiniband/xroce0", path));
	CHECK(fd >= 0 && !close_range(fd, fd + 10, 0));
}

CASE(commands_finish_before_cancellation)
{
	struct rig rig;

	rig_open(&rig);
	CHECK(!is_cancellation_point(run_commands, &rig));
	rig_exchange(&rig);
	rig_close(&rig);
}

static _Atomic int rounds;

static void *allocate_until_cancelled(void *context)
{
	for (;;) {
		CHECK(!ibv_dealloc_pd(ibv_alloc_pd(context)));
		rounds++;
		pthread_testcancel();
	}
}

CASE(cancellation_during_a_command_leaves_no_reply)
{
	struct rig rig;

	rig_open(&rig);
	for (int i = 0; i < 50; i++) {
		pthread_t thread;

		rounds = 0;
		CHECK(!pthread_create(&thread, NULL, allocate_until_cancelled, rig.context));
		AWAIT(rounds);
		CHECK(!pthread_cancel(thread));
		expect_cancelled(thread);
		CHECK(!ibv_destroy_qp(rig_create_qp(&rig, NULL)));
	}
	rig_exchange(&rig);
	rig_close(&rig);
}

CASE(verbs_waiters_can_be_cancelled)
{
	struct blocked completion, async;
	struct rig rig;

	rig_open(&rig);
	block_in(&completion, get_cq_event, rig.channel);
	block_in(&async, get_async_event, rig.context);
	CHECK(!pthread_cancel(completion.thread) && !pthread_cancel(async.thread));
	expect_cancelled(completion.thread);
	expect_cancelled(async.thread);
	CHECK(!ibv_req_notify_cq(rig.cq, 0));
	rig_exchange(&rig);
	CHECK(!get_cq_event(rig.channel));
	rig_close(&rig);
}

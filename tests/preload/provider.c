// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The data path, and the provider's bugs that the library absorbs. */
#include <poll.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>

#include "rig.h"

static struct ibv_poll_cq_attr no_attr;

/* With unsignalled sends, each message leaves one completion, the receiver's. */
static void send_quietly(struct rig *rig, uint64_t id)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(rig->sender);

	CHECK(!rig_post_recv(rig, id));
	ibv_wr_start(qp);
	qp->wr_flags = 0;
	ibv_wr_send(qp);
	CHECK(!ibv_wr_complete(qp));
}

static void poll_in_batches(struct rig *rig, uint64_t first, uint64_t end)
{
	while (first < end) {
		int err;

		AWAIT(!ibv_start_poll(rig->cq_ex, &no_attr));
		do
			CHECK(rig->cq_ex->status == IBV_WC_SUCCESS && rig->cq_ex->wr_id == first++);
		while (!(err = ibv_next_poll(rig->cq_ex)));
		CHECK(err == ENOENT);
		ibv_end_poll(rig->cq_ex);
	}
	CHECK(first == end);
	CHECK(ibv_start_poll(rig->cq_ex, &no_attr) == ENOENT);
}

/* Batches of every size, which also takes the ring round several times. */
static void poll_rounds(struct rig *rig)
{
	for (uint64_t round = 0; round < 24; round++) {
		uint64_t first = round * 100, end = first + round % 8 + 1;

		for (uint64_t id = first; id < end; id++)
			send_quietly(rig, id);
		poll_in_batches(rig, first, end);
		rig_exchange(rig);
	}
}

CASE(extended_cq_gives_no_stale_completion)
{
	struct rig rig;

	rig_open(&rig);
	poll_rounds(&rig);
	rig_close(&rig);
}

CASE(extended_cq_survives_resizing)
{
	struct rig rig;

	rig_open(&rig);
	for (uint64_t id = 0; id < 5; id++)
		send_quietly(&rig, id);
	CHECK(!ibv_resize_cq(rig.cq, 1000));
	poll_in_batches(&rig, 0, 5);
	poll_rounds(&rig);
	CHECK(!ibv_resize_cq(rig.cq, 10));
	poll_rounds(&rig);
	rig_close(&rig);
}

static struct ibv_qp_ex *begin_send(struct rig *rig)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(rig->sender);

	CHECK(!rig_post_recv(rig, 0));
	ibv_wr_start(qp);
	qp->wr_flags = 0;
	ibv_wr_send(qp);
	return qp;
}

static void expect_three_pieces(struct rig *rig)
{
	struct ibv_wc wc = rig_completion(rig);

	CHECK(wc.status == IBV_WC_SUCCESS && wc.byte_len == 108);
	CHECK(!memcmp(rig->data.in, rig->data.out, 100));
	CHECK(rig->data.in[100] == rig->data.out[200]);
	CHECK(!memcmp(rig->data.in + 101, rig->data.out + 300, 7));
}

CASE(sge_list_arrives_whole)
{
	struct ibv_qp_ex *qp;
	struct rig rig;
	uintptr_t out = (uintptr_t)rig.data.out;
	uint32_t key;

	rig_open(&rig);
	key = rig.mr->lkey;
	qp = begin_send(&rig);
	ibv_wr_set_sge_list(qp, 3,
			    (struct ibv_sge[]){ { out, 100, key },
						{ out + 200, 1, key },
						{ out + 300, 7, key } });
	CHECK(!ibv_wr_complete(qp));
	expect_three_pieces(&rig);
}

CASE(inline_list_arrives_whole)
{
	struct ibv_qp_ex *qp;
	struct rig rig;
	char *out = rig.data.out;

	rig_open(&rig);
	qp = begin_send(&rig);
	ibv_wr_set_inline_data_list(
		qp, 3, (struct ibv_data_buf[]){ { out, 100 }, { out + 200, 1 }, { out + 300, 7 } });
	CHECK(!ibv_wr_complete(qp));
	expect_three_pieces(&rig);
}

CASE(overlong_inline_list_is_refused)
{
	static char big[1 << 16];
	struct ibv_qp_ex *qp;
	struct rig rig;

	rig_open(&rig);
	qp = begin_send(&rig);
	ibv_wr_set_inline_data_list(qp, 2,
				    (struct ibv_data_buf[]){ { big, 1 }, { big, sizeof(big) } });
	CHECK(ibv_wr_complete(qp) == ENOSPC);
	rig_exchange(&rig);
}

CASE(send_before_rts_is_refused_and_never_sent)
{
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };
	struct ibv_wc wc;
	struct rig rig;

	rig_open(&rig);
	CHECK(!ibv_modify_qp(rig.sender, &reset, IBV_QP_STATE));
	CHECK(rig_post_send(&rig, 99) == EINVAL);
	rig_connect(rig.sender, rig.receiver);
	CHECK(!rig_post_recv(&rig, 1) && !rig_post_send(&rig, 1));
	CHECK(rig_completion(&rig).wr_id == 1);
	CHECK(rig_completion(&rig).wr_id == 1);
	CHECK(ibv_poll_cq(rig.cq, 1, &wc) == 0);
}

CASE(receive_posted_in_error_is_flushed)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };
	struct rig rig;

	rig_open(&rig);
	CHECK(!ibv_modify_qp(rig.receiver, &error, IBV_QP_STATE));
	for (uint64_t id = 0; id < 50; id++) {
		struct ibv_wc wc;

		CHECK(!rig_post_recv(&rig, id));
		wc = rig_completion(&rig);
		CHECK(wc.status == IBV_WC_WR_FLUSH_ERR && wc.wr_id == id);
	}
}

CASE(armed_cq_notifies_once)
{
	struct pollfd channel = { .events = POLLIN };
	struct ibv_cq *cq;
	struct rig rig;
	void *unused;

	rig_open(&rig);
	channel.fd = rig.channel->fd;
	CHECK(!ibv_req_notify_cq(rig.cq, 1));
	rig_exchange(&rig);
	CHECK(poll(&channel, 1, 0) == 0);
	CHECK(!ibv_req_notify_cq(rig.cq, 0));
	rig_exchange(&rig);
	CHECK(!ibv_get_cq_event(rig.channel, &cq, &unused) && cq == rig.cq);
	ibv_ack_cq_events(cq, 1);
	rig_exchange(&rig);
	CHECK(poll(&channel, 1, 0) == 0);
	rig_close(&rig);
}

/* The one call that is left is the 8-byte write that wakes a sleeping daemon. */
CASE(data_path_makes_no_other_system_call)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
	struct ibv_wc wc;
	struct rig rig;

	rig_open(&rig);
	CHECK(!seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 1,
				SCMP_A2(SCMP_CMP_EQ, 8, 0)));
	/* For giving the core to the daemon. */
	CHECK(!seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(futex), 0));
	CHECK(!seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sched_yield), 0));
	CHECK(!seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(exit_group), 0));
	CHECK(!seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sigaltstack),
				0)); /* ASan's, at exit */
	CHECK(!seccomp_load(filter));
	for (int i = 0; i < 20; i++) {
		CHECK(!ibv_req_notify_cq(rig.cq, 1) && !rig_post_recv(&rig, 0) &&
		      !rig_post_send(&rig, 0));
		for (int left = 2; left;)
			left -= ibv_poll_cq(rig.cq, 1, &wc);
		CHECK(wc.status == IBV_WC_SUCCESS);
	}
}

static volatile sig_atomic_t yields;

static void count_yield(int signal)
{
	yields++;
}

CASE(polls_do_not_yield_in_a_program_that_yields)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	struct ibv_wc wc;
	struct rig rig;

	rig_open(&rig);
	rig_exchange(&rig);
	CHECK(signal(SIGSYS, count_yield) != SIG_ERR);
	CHECK(!seccomp_rule_add(filter, SCMP_ACT_TRAP, SCMP_SYS(sched_yield), 0));
	CHECK(!seccomp_load(filter));
	for (yields = 0; yields < 100;) {
		int own = yields + 1;

		sched_yield();
		for (int poll = 0; poll < 8; poll++)
			CHECK(!usleep(20) && !ibv_poll_cq(rig.cq, 1, &wc));
		CHECK(yields == own);
	}
	while (yields == 100)
		CHECK(!ibv_poll_cq(rig.cq, 1, &wc));
	seccomp_release(filter);
	rig_close(&rig);
}

/* Leaves completions 0 to 5 in the CQ, and resets the QP that has the bits of mask among them. */
static void complete_and_reset(struct rig *rig, unsigned int mask)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR },
			   reset = { .qp_state = IBV_QPS_RESET };
	struct ibv_qp *qps[] = { rig_create_qp(rig, NULL), rig_create_qp(rig, NULL) };

	CHECK(!ibv_modify_qp(qps[0], &error, IBV_QP_STATE));
	CHECK(!ibv_modify_qp(qps[1], &error, IBV_QP_STATE));
	for (uint64_t id = 0; id < 6; id++) {
		struct ibv_recv_wr wr = { .wr_id = id }, *bad;

		CHECK(!ibv_req_notify_cq(rig->cq, 0) &&
		      !ibv_post_recv(qps[mask >> id & 1], &wr, &bad));
		CHECK(!get_cq_event(rig->channel));
	}
	CHECK(!ibv_modify_qp(qps[1], &reset, IBV_QP_STATE));
}

CASE(reset_discards_only_its_own_completions)
{
	static const unsigned int masks[] = { 0x00, 0x2b, 0x3f, 0x14, 0x1f };
	struct rig rig;

	rig_open(&rig);
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		unsigned int plain = 0, extended = 0;
		struct ibv_wc wc[2];

		complete_and_reset(&rig, masks[i]);
		for (int found; (found = ibv_poll_cq(rig.cq, 2, wc));)
			while (found--)
				plain += 1U << wc[found].wr_id;
		complete_and_reset(&rig, masks[i]);
		CHECK(i != 3 || !ibv_resize_cq(rig.cq, 100));
		if (!ibv_start_poll(rig.cq_ex, &(struct ibv_poll_cq_attr){ 0 })) {
			do
				extended += 1U << rig.cq_ex->wr_id;
			while (!ibv_next_poll(rig.cq_ex));
			ibv_end_poll(rig.cq_ex);
		}
		CHECK(plain == (0x3f ^ masks[i]) && extended == plain);
	}
	rig_exchange(&rig);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The memory shared with the daemon: nothing in it is trusted, and it saves system calls. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "conn.h"
#include "mappings.h"

static uint32_t awkward_value(void)
{
	static const uint32_t values[] = { 0, 1, 0xff, 0x10000, INT32_MAX, 1U << 31, UINT32_MAX };

	switch (random_below(3)) {
	case 0:
		return values[random_below(ARRAY_SIZE(values))];
	case 1:
		return random_below(64);
	default:
		return random_below(INT32_MAX) * 3;
	}
}

/* Damage entries that were valid, offer them again, and sometimes damage the header too. */
static void scribble(const struct mapping *mapping)
{
	struct rxe_queue_buf *ring = mapping->start;
	uint32_t *header[] = { &ring->log2_elem_size, &ring->index_mask, &ring->producer_index,
			       &ring->consumer_index };
	uint32_t *words = (uint32_t *)ring->data;
	size_t count = (mapping->size - sizeof(*ring)) / sizeof(*words);

	for (size_t n = random_below(count / 8); n > 0; n--)
		words[random_below(count)] = awkward_value();
	__atomic_store_n(&ring->producer_index, (ring->producer_index - 1) & ring->index_mask,
			 __ATOMIC_RELEASE);
	if (!random_below(4))
		*header[random_below(ARRAY_SIZE(header))] = awkward_value();
}

/* As the provider does it. The provider itself would trust the damaged ring, and crash. */
static void ring_doorbell(const struct conn *c)
{
	struct ib_uverbs_post_send_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		__u64 response;
		__u32 qp_handle, wr_count, sge_count, wqe_size;
	} command = {
		.header = { IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4,
			    sizeof(response) / 4 },
		.response = (uintptr_t)&response,
		.qp_handle = c->qp->handle,
	};

	check(write(dev.context->cmd_fd, &command, sizeof(command)) > 0 || errno == EINVAL);
}

/* Leave a valid entry in every slot. Copying bytes onto themselves changes nothing. */
static void fill_slots(struct conn *c)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM,
						      IBV_WR_RDMA_READ,
						      IBV_WR_ATOMIC_FETCH_AND_ADD };

	while (c->recvs_done <= c->cap.max_recv_wr) {
		uint32_t choice =
			c->qp->qp_type == IBV_QPT_RC ? random_below(ARRAY_SIZE(opcodes)) : 0;

		if (choice < 2)
			post_recv(c, 0, 1000);
		post_op(c, opcodes[choice], 0, choice == 3 ? 8 : 500);
		expect_send(c, IBV_WC_SUCCESS);
		if (choice < 2)
			expect_recv(c, IBV_WC_SUCCESS);
	}
}

static void check_device_works(void)
{
	struct conn c;

	conn_open(&c, OPTIONS());
	post_recv(&c, 10000, 5000);
	post_op(&c, IBV_WR_SEND, 0, 5000);
	expect_send(&c, IBV_WC_SUCCESS);
	expect_recv(&c, IBV_WC_SUCCESS);
	buffer_expect(&c.buf, 10000, 0, 5000);
	conn_close(&c);
}

SOLO_CASE(scribbled_rings_harm_nothing_else)
{
	struct mapping before[MAX_MAPPINGS], rings[MAX_MAPPINGS];
	size_t known = find_mappings(before, NULL, 0);
	struct conn c;

	if (!dev.xroce)
		skip("this could crash a kernel driver");
	for (int round = 0; round < 500; round++) {
		size_t count;

		step("round %d", round);
		conn_open(&c, OPTIONS(.type = round % 4 ? IBV_QPT_RC : IBV_QPT_UD, .depth = 7,
				      .sge = 2));
		fill_slots(&c);
		count = find_mappings(rings, before, known);
		check(count > 0);
		for (size_t i = 0; i < count; i++)
			scribble(&rings[i]);
		ring_doorbell(&c);
		/* Each of these is a round trip, which gives the daemon its turn. */
		conn_state(&c);
		conn_move(&c, IBV_QPS_ERR);
		conn_move(&c, IBV_QPS_RESET);
		buffer_accept(&c.buf, 0, c.buf.size);
		buffer_verify(&c.buf);
		conn_destroy(&c);
	}
	check_device_works();
}

static int quiet_rounds;

/* The kernel ends this thread at its first system call. */
static void *post_and_poll_quietly(void *arg)
{
	struct sock_filter end_thread = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_THREAD);
	struct conn *c = arg;
	struct ibv_wc wc;

	check_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	check_ok(
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &end_thread }));
	for (; quiet_rounds < 100; quiet_rounds++) {
		post_recv(c, 0, 0);
		check_ok(ibv_req_notify_cq(c->recv_cq, 1));
		post_op(c, IBV_WR_SEND, 0, 0);
		while (!ibv_poll_cq(c->send_cq, 1, &wc))
			;
		check_eq(wc.status, IBV_WC_SUCCESS);
		while (!ibv_poll_cq(c->recv_cq, 1, &wc))
			;
		check_eq(wc.status, IBV_WC_SUCCESS);
	}
	syscall(SYS_exit, 0);
	return NULL;
}

/* For a daemon that stays awake: xroced --busy-poll. */
SOLO_CASE(data_path_makes_no_system_call)
{
	pthread_t thread;
	struct conn c;

	if (!dev.xroce)
		skip("Soft-RoCE's doorbell is a system call");
	conn_open(&c, OPTIONS());
	post_op(&c, IBV_WR_RDMA_WRITE, 0, 0);
	expect_send(&c, IBV_WC_SUCCESS);
	check_ok(pthread_create(&thread, NULL, post_and_poll_quietly, &c));
	check_ok(pthread_join(thread, NULL));
	check_eq(quiet_rounds, 100);
	conn_destroy(&c);
}

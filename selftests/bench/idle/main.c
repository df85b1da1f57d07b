// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Holds connected RC QPs of the least depth, and does nothing with them. It prints its QP numbers,
 * reads as many of its peer's, prints "connected", and stays until its input ends.
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#define GID_INDEX 1

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &init);

	if (!qp)
		err(EXIT_FAILURE, "ibv_create_qp");
	return qp;
}

static void move(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	if (ibv_modify_qp(qp, attr, IBV_QP_STATE | mask))
		err(EXIT_FAILURE, "ibv_modify_qp to state %d", state);
}

static void connect_qp(struct ibv_qp *qp, const union ibv_gid *peer, uint32_t dest_qpn)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = dest_qpn,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = { .is_global = 1,
			     .port_num = 1,
			     .grh = { .dgid = *peer, .sgid_index = GID_INDEX, .hop_limit = 64 } },
	};

	move(qp, &attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move(qp, &attr, IBV_QPS_RTR,
	     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move(qp, &attr, IBV_QPS_RTS,
	     IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		     IBV_QP_MAX_QP_RD_ATOMIC);
}

static uint32_t read_qpn(void)
{
	char line[16];

	if (!fgets(line, sizeof(line), stdin))
		errx(EXIT_FAILURE, "too few QP numbers");
	return strtoul(line, NULL, 10);
}

static void announce(const char *what)
{
	puts(what);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
	struct ibv_cq *cq = pd ? ibv_create_cq(context, 1, NULL, NULL, 0) : NULL;
	size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	struct ibv_qp **qps;
	union ibv_gid peer;

	if (!count || inet_pton(AF_INET6, argv[2], &peer) != 1)
		errx(2, "usage: idle-qps COUNT PEER_GID");
	qps = calloc(count, sizeof(struct ibv_qp *));
	if (!cq || !qps)
		err(EXIT_FAILURE, "cannot open a device");
	for (size_t i = 0; i < count; i++) {
		qps[i] = create_qp(pd, cq);
		printf("%u\n", qps[i]->qp_num);
	}
	announce("created");
	for (size_t i = 0; i < count; i++)
		connect_qp(qps[i], &peer, read_qpn());
	announce("connected");
	while (getchar() != EOF)
		;
	free(qps);
	return EXIT_SUCCESS;
}

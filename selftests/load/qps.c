// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Creating RC QPs, and connecting them by hand. */
#include <arpa/inet.h>

#include "load.h"

#define GID_INDEX 1

struct connection connections[MAX_QPS];
size_t connection_count;

static size_t created;

struct ibv_qp_init_attr qp_init_attr(struct ibv_cq *cq)
{
	return (struct ibv_qp_init_attr){
		.send_cq = cq,
		.recv_cq = cq,
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
		.cap = { .max_send_wr = MAX_DEPTH,
			 .max_recv_wr = 1,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
	};
}

struct ibv_cq *create_cq(struct ibv_context *context, int entries)
{
	struct ibv_cq *cq = ibv_create_cq(context, entries, NULL, NULL, 0);

	must(cq);
	return cq;
}

/* COUNT OWN_CQS. Answers with the QP numbers. */
void qps_create(void)
{
	size_t count = next_number();
	bool own_cqs = next_number();

	must(count <= MAX_QPS - created);
	for (; count; count--) {
		struct ibv_qp_init_attr init =
			qp_init_attr(own_cqs ? create_cq(dev.context, MAX_DEPTH) : dev.cq);
		struct ibv_qp *qp = ibv_create_qp(dev.pd, &init);

		must(qp);
		connections[created++].qp = qp;
		printf("%u ", qp->qp_num);
	}
}

static void move(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	must_succeed(ibv_modify_qp(qp, attr, IBV_QP_STATE | mask));
}

static void move_to_rts(struct ibv_qp *qp, struct ibv_qp_attr *attr)
{
	move(qp, attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move(qp, attr, IBV_QPS_RTR,
	     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move(qp, attr, IBV_QPS_RTS,
	     IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		     IBV_QP_MAX_QP_RD_ATOMIC);
}

/* TIMEOUT GID ADDRESS RKEY QPN..., with a QPN for each QP that is not yet connected. */
void qps_connect(void)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = FULL_ACCESS,
		.timeout = next_number(),
		.max_dest_rd_atomic = MAX_DEPTH,
		.max_rd_atomic = MAX_DEPTH,
		.min_rnr_timer = 12,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = { .is_global = 1,
			     .port_num = 1,
			     .grh = { .sgid_index = GID_INDEX, .hop_limit = 64 } },
	};
	struct ibv_port_attr port;
	uint64_t remote_addr;
	uint32_t rkey;

	must_succeed(ibv_query_port(dev.context, 1, &port));
	attr.path_mtu = port.active_mtu;
	must(inet_pton(AF_INET6, next_word(), &attr.ah_attr.grh.dgid) == 1);
	remote_addr = next_number();
	rkey = next_number();
	for (; connection_count < created; connection_count++) {
		struct connection *connection = &connections[connection_count];

		connection->remote_addr = remote_addr;
		connection->rkey = rkey;
		attr.dest_qp_num = next_number();
		move_to_rts(connection->qp, &attr);
	}
}

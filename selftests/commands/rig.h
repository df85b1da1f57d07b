/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A device with a PD, a CQ and an SRQ, found by one of its IPv4 addresses. */
#ifndef XROCE_SELFTESTS_COMMANDS_RIG_H
#define XROCE_SELFTESTS_COMMANDS_RIG_H

#include <err.h>
#include <rdma/rdma_cma.h>

#define MUST(condition) ((condition) ? (void)0 : err(2, "line %d: %s", __LINE__, #condition))

extern struct rig {
	struct sockaddr_in address;
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
} rig;

void rig_open(const char *address);
struct rdma_cm_id *rig_create_id(enum rdma_port_space space);
/* These two return NULL and set errno if they fail. */
struct ibv_srq *rig_create_srq(void);
struct ibv_qp *rig_create_qp(enum ibv_qp_type type, struct ibv_srq *srq);

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "selftests/commands/rig.h"

#include <arpa/inet.h>

struct rig rig;

struct rdma_cm_id *rig_create_id(enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	MUST(!rdma_create_id(rig.channel, &id, NULL, space));
	return id;
}

struct ibv_srq *rig_create_srq(void)
{
	return ibv_create_srq(rig.pd, &(struct ibv_srq_init_attr){ .attr = { 8, 1, 0 } });
}

struct ibv_qp *rig_create_qp(enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attr = { .send_cq = rig.cq,
					 .recv_cq = rig.cq,
					 .srq = srq,
					 .cap = { 1, 1, 1, 1, 0 },
					 .qp_type = type };

	return ibv_create_qp(rig.pd, &attr);
}

void rig_open(const char *address)
{
	rig.address.sin_family = AF_INET;
	MUST(inet_pton(AF_INET, address, &rig.address.sin_addr) == 1);
	rig.channel = rdma_create_event_channel();
	MUST(rig.channel);
	rig.listener = rig_create_id(RDMA_PS_TCP);
	MUST(!rdma_bind_addr(rig.listener, (struct sockaddr *)&rig.address));
	MUST(!rdma_listen(rig.listener, 0));
	rig.pd = ibv_alloc_pd(rig.listener->verbs);
	rig.cq = ibv_create_cq(rig.listener->verbs, 20, NULL, NULL, 0);
	MUST(rig.pd && rig.cq);
	rig.srq = rig_create_srq();
	MUST(rig.srq);
}

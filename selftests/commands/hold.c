// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * usage: hold ADDRESS REGIONS
 * Holds objects of every kind, and describes them in JSON. The regions have 100 bytes, 101 and so
 * on.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "selftests/commands/rig.h"

#define FIRST_LENGTH 100

int main(int argc, char **argv)
{
	static char memory[65536];
	struct ibv_mr *mr = NULL;
	struct ibv_qp *qps[4];

	MUST(argc == 3);
	rig_open(argv[1]);
	for (long i = 0; i < strtol(argv[2], NULL, 10); i++) {
		mr = ibv_reg_mr(rig.pd, memory, FIRST_LENGTH + i, 0);
		MUST(mr);
	}
	MUST(mr);
	for (int i = 0; i < 4; i++) {
		qps[i] = rig_create_qp(IBV_QPT_RC, i == 2 ? NULL : rig.srq);
		MUST(qps[i]);
	}
	printf("{\"key\": %u, \"cqe\": %d, \"port\": %u, \"qpns\": [%u, %u, %u, %u]}\n", mr->rkey,
	       rig.cq->cqe, ntohs(rdma_get_src_port(rig.listener)), qps[0]->qp_num, qps[1]->qp_num,
	       qps[2]->qp_num, qps[3]->qp_num);
	MUST(!fflush(stdout));
	pause();
	return 0;
}

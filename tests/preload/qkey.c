// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Only a thread with CAP_NET_RAW may set a controlled Q_Key. */
#include <linux/capability.h>
#include <sys/syscall.h>

#include "rig.h"

#define CONTROLLED 0x80010000
#define ORDINARY   0x7fffffff

static int set_qkey(struct rig *rig, uint32_t qkey)
{
	struct ibv_qp_init_attr init = { .send_cq = rig->cq,
					 .recv_cq = rig->cq,
					 .cap = { 1, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_UD };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = qkey };
	struct ibv_qp *qp = ibv_create_qp(rig->pd, &init);
	int err;

	CHECK(qp);
	err = ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	CHECK(!ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_QKEY, &init));
	CHECK(err ? attr.qp_state == IBV_QPS_RESET : attr.qkey == qkey);
	CHECK(!ibv_destroy_qp(qp));
	return err;
}

/* Capabilities belong to a thread. */
static void *try_without_capabilities(void *rig)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	CHECK(!syscall(SYS_capset, &header, none));
	CHECK(set_qkey(rig, CONTROLLED) == EPERM);
	CHECK(!set_qkey(rig, ORDINARY));
	return NULL;
}

CASE(controlled_qkey_needs_cap_net_raw)
{
	pthread_t thread;
	struct rig rig;

	rig_open(&rig);
	CHECK(!pthread_create(&thread, NULL, try_without_capabilities, &rig));
	CHECK(!pthread_join(thread, NULL));
}

CASE(root_sets_a_controlled_qkey)
{
	struct rig rig;
	int before;

	rig_open(&rig);
	before = count_entries("/proc/self/fd");
	CHECK(!set_qkey(&rig, CONTROLLED));
	CHECK(count_entries("/proc/self/fd") == before);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * usage: errnos ADDRESS
 * Prints each call whose errno is not the one that Linux gives. It runs on any RoCE device whose
 * GID 1 is that IPv4 address.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "selftests/commands/rig.h"

#define UNKNOWN_HANDLE 0x4321
#define EMPTY_GID      40
#define GROUP	       "233.252.0.7"
#define TIMEOUT_MS     20000
#define INIT_MASK      (IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define RTR_MASK       (IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)

static bool failed;

static void compare(int line, const char *call, int found, int expected)
{
	if (found == expected)
		return;
	printf("line %d: %s: \"%s\", not \"%s\"\n", line, call, strerror(found),
	       strerror(expected));
	failed = true;
}

/* For calls that return an errno, a pointer, and -1 with errno. */
#define RETURNS(call, error) compare(__LINE__, #call, call, error)
#define CREATES(call, error) compare(__LINE__, #call, (call) ? 0 : errno, error)
#define SETS(call, error)    compare(__LINE__, #call, (call) ? errno : 0, error)

/* Flips an object's handle between its own and one that the device does not know. */
#define FLIP(object) ((object)->handle ^= UNKNOWN_HANDLE)

static union ibv_gid gid_of(const char *ipv4)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, 0xff } };

	MUST(inet_pton(AF_INET, ipv4, &gid.raw[12]) == 1);
	return gid;
}

static struct ibv_ah_attr path_from(uint8_t gid_index)
{
	struct ibv_ah_attr attr = { .grh = { .sgid_index = gid_index, .hop_limit = 64 },
				    .is_global = 1,
				    .port_num = 1 };

	MUST(!ibv_query_gid(rig.pd->context, 1, 1, &attr.grh.dgid));
	return attr;
}

static void unknown_qp(void)
{
	struct ibv_qp *qp = rig_create_qp(IBV_QPT_UD, NULL);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	union ibv_gid group = gid_of(GROUP);
	struct ibv_qp_init_attr init;

	MUST(qp);
	FLIP(qp);
	RETURNS(ibv_modify_qp(qp, &attr, IBV_QP_STATE), ENOENT);
	RETURNS(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init), ENOENT);
	RETURNS(ibv_attach_mcast(qp, &group, 0), ENOENT);
	RETURNS(ibv_detach_mcast(qp, &group, 0), ENOENT);
	RETURNS(ibv_destroy_qp(qp), ENOENT);
	FLIP(qp);
	RETURNS(ibv_destroy_qp(qp), 0);
}

static void unknown_srq_and_ah(void)
{
	struct ibv_ah_attr path = path_from(1);
	struct ibv_ah *ah = ibv_create_ah(rig.pd, &path);
	struct ibv_srq_attr attr = { .srq_limit = 1 };

	FLIP(rig.srq);
	RETURNS(ibv_modify_srq(rig.srq, &attr, IBV_SRQ_LIMIT), ENOENT);
	RETURNS(ibv_query_srq(rig.srq, &attr), ENOENT);
	RETURNS(ibv_destroy_srq(rig.srq), ENOENT);
	CREATES(rig_create_qp(IBV_QPT_RC, rig.srq), ENOENT);
	FLIP(rig.srq);

	MUST(ah);
	FLIP(ah);
	RETURNS(ibv_destroy_ah(ah), ENOENT);
	FLIP(ah);
	RETURNS(ibv_destroy_ah(ah), 0);
}

static void unknown_pd_and_cq(void)
{
	struct ibv_ah_attr path = path_from(1);

	FLIP(rig.pd);
	CREATES(rig_create_qp(IBV_QPT_RC, NULL), ENOENT);
	CREATES(rig_create_srq(), ENOENT);
	CREATES(ibv_create_ah(rig.pd, &path), ENOENT);
	FLIP(rig.pd);
	FLIP(rig.cq);
	CREATES(rig_create_qp(IBV_QPT_RC, NULL), ENOENT);
	FLIP(rig.cq);
}

static void address_vectors(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .path_mtu = IBV_MTU_1024,
				    .dest_qp_num = 2,
				    .ah_attr = path_from(EMPTY_GID) };
	struct ibv_qp *qp = rig_create_qp(IBV_QPT_UC, NULL);

	MUST(qp && !ibv_modify_qp(qp, &attr, INIT_MASK));
	attr.qp_state = IBV_QPS_RTR;
	RETURNS(ibv_modify_qp(qp, &attr, RTR_MASK), ENODATA);
	CREATES(ibv_create_ah(rig.pd, &attr.ah_attr), ENODATA);
	attr.ah_attr = path_from(1);
	attr.ah_attr.port_num = 2;
	RETURNS(ibv_modify_qp(qp, &attr, RTR_MASK), EINVAL);
	attr.ah_attr.port_num = 1;
	attr.ah_attr.is_global = 0;
	RETURNS(ibv_modify_qp(qp, &attr, RTR_MASK), EINVAL);
	attr.ah_attr.is_global = 1;
	RETURNS(ibv_modify_qp(qp, &attr, RTR_MASK), 0);
}

/* An attachment is known by its LID too, though RoCE has no use for one. */
static void attachments(void)
{
	union ibv_gid group = gid_of(GROUP), unicast = path_from(1).grh.dgid;
	struct ibv_qp *qp = rig_create_qp(IBV_QPT_UD, NULL);
	struct ibv_qp *connected = rig_create_qp(IBV_QPT_RC, NULL);

	MUST(qp && connected);
	RETURNS(ibv_attach_mcast(connected, &group, 0), EINVAL);
	RETURNS(ibv_attach_mcast(qp, &unicast, 0), EINVAL);
	RETURNS(ibv_attach_mcast(qp, &group, 0xc001), 0);
	RETURNS(ibv_attach_mcast(qp, &group, 0xc001), 0);
	RETURNS(ibv_detach_mcast(qp, &group, 0), EINVAL);
	RETURNS(ibv_attach_mcast(qp, &group, 0xc002), 0);
	RETURNS(ibv_detach_mcast(qp, &group, 0xc001), 0);
	RETURNS(ibv_detach_mcast(qp, &group, 0xc001), EINVAL);
	MUST(ibv_destroy_qp(qp) == EBUSY);
	/* Soft-RoCE's driver has forgotten this one, so there the QP can never be destroyed. */
	RETURNS(ibv_detach_mcast(qp, &group, 0xc002), 0);
	RETURNS(ibv_destroy_qp(qp), 0);
}

static void shared_queues(void)
{
	struct ibv_qp *qp = rig_create_qp(IBV_QPT_RC, rig.srq);
	struct ibv_srq_attr attr = { .srq_limit = 1000 };

	MUST(qp);
	RETURNS(ibv_modify_srq(rig.srq, &attr, IBV_SRQ_LIMIT), EINVAL);
	RETURNS(ibv_modify_srq(rig.srq, &attr, IBV_SRQ_MAX_WR), EINVAL);
	RETURNS(ibv_destroy_srq(rig.srq), EBUSY);
}

static struct rdma_cm_id *await_event(enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	MUST(poll(&(struct pollfd){ rig.channel->fd, POLLIN, 0 }, 1, TIMEOUT_MS) == 1);
	MUST(!rdma_get_cm_event(rig.channel, &event));
	if (event->event != type)
		errx(1, "%s, not %s", rdma_event_str(event->event), rdma_event_str(type));
	id = event->id;
	MUST(!rdma_ack_cm_event(event));
	return id;
}

static struct rdma_cm_id *resolved_id(enum rdma_port_space space)
{
	struct rdma_cm_id *id = rig_create_id(space);

	MUST(!rdma_resolve_addr(id, NULL, rdma_get_local_addr(rig.listener), TIMEOUT_MS));
	return await_event(RDMA_CM_EVENT_ADDR_RESOLVED);
}

static void resolve_route(struct rdma_cm_id *id)
{
	MUST(!rdma_resolve_route(id, TIMEOUT_MS));
	await_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static void calls_out_of_turn(void)
{
	struct sockaddr_in group = { AF_INET, 0, { inet_addr(GROUP) }, { 0 } };
	struct rdma_cm_id *idle = rig_create_id(RDMA_PS_TCP), *id = resolved_id(RDMA_PS_UDP);
	int on = 1;

	SETS(rdma_reject(idle, NULL, 0), EINVAL);
	SETS(rdma_notify(idle, IBV_EVENT_COMM_EST), EINVAL);
	SETS(rdma_listen(rig.listener, 0), EINVAL);
	SETS(rdma_bind_addr(rig.listener, (struct sockaddr *)&rig.address), EINVAL);
	SETS(rdma_disconnect(rig.listener), 0);
	SETS(rdma_listen(id, 0), EINVAL);
	SETS(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &on, sizeof(on)), EINVAL);
	SETS(rdma_resolve_route(id, 0), EINVAL);
	resolve_route(id);
	SETS(rdma_join_multicast(id, (struct sockaddr *)&group, NULL), EINVAL);
}

static void failed_accept_rejects(void)
{
	static const char too_long[197];
	struct rdma_conn_param param = { .qp_num = 0x1234 };
	struct rdma_cm_id *id = resolved_id(RDMA_PS_TCP);

	resolve_route(id);
	MUST(!rdma_connect(id, &param));
	param.private_data = too_long;
	param.private_data_len = sizeof(too_long);
	SETS(rdma_accept(await_event(RDMA_CM_EVENT_CONNECT_REQUEST), &param), EINVAL);
	MUST(await_event(RDMA_CM_EVENT_REJECTED) == id);
}

int main(int argc, char **argv)
{
	MUST(argc == 2);
	setlinebuf(stdout);
	rig_open(argv[1]);
	unknown_qp();
	unknown_srq_and_ah();
	unknown_pd_and_cq();
	address_vectors();
	attachments();
	shared_queues();
	calls_out_of_turn();
	failed_accept_rejects();
	return failed;
}

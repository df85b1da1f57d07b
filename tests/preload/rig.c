// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "rig.h"

#include <arpa/inet.h>
#include <sys/mman.h>

#define GID_INDEX 1

int device_count(void)
{
	int count;
	struct ibv_device **devices = ibv_get_device_list(&count);

	CHECK(devices);
	ibv_free_device_list(devices);
	return count;
}

struct ibv_context *open_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;
	int err;

	CHECK(devices && devices[0]);
	context = ibv_open_device(devices[0]);
	err = errno;
	ibv_free_device_list(devices);
	errno = err;
	return context;
}

struct ibv_qp *rig_create_qp(struct rig *rig, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = rig->cq,
		.recv_cq = rig->cq,
		.srq = srq,
		.cap = { RIG_DEPTH, RIG_DEPTH, 3, 1, 128 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = rig->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(rig->context, &attr);

	CHECK(qp);
	return qp;
}

void rig_connect(struct ibv_qp *qp, struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = RIG_ACCESS,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp_num,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = { .is_global = 1,
			     .port_num = 1,
			     .grh = { .sgid_index = GID_INDEX, .hop_limit = 64 } },
	};

	CHECK(!ibv_query_gid(qp->context, 1, GID_INDEX, &attr.ah_attr.grh.dgid));
	CHECK(!ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	CHECK(!ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				     IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	CHECK(!ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

static void set_up(struct rig *rig, struct ibv_pd *pd, bool with_srq)
{
	struct ibv_cq_init_attr_ex cq = { .cqe = RIG_DEPTH - 1,
					  .wc_flags = IBV_WC_EX_WITH_BYTE_LEN };
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = RIG_DEPTH, .max_sge = 1 } };

	memset(rig, 0, sizeof(*rig));
	CHECK(rig->context = pd ? pd->context : open_device());
	CHECK(rig->pd = pd ? pd : ibv_alloc_pd(rig->context));
	CHECK(rig->mr = ibv_reg_mr(rig->pd, &rig->data, sizeof(rig->data), IBV_ACCESS_LOCAL_WRITE));
	CHECK(cq.channel = rig->channel = ibv_create_comp_channel(rig->context));
	CHECK(rig->cq_ex = ibv_create_cq_ex(rig->context, &cq));
	rig->cq = ibv_cq_ex_to_cq(rig->cq_ex);
	if (with_srq)
		CHECK(rig->srq = ibv_create_srq(rig->pd, &srq));
	rig->sender = rig_create_qp(rig, NULL);
	rig->receiver = rig_create_qp(rig, rig->srq);
	rig_connect(rig->sender, rig->receiver);
	rig_connect(rig->receiver, rig->sender);
	for (size_t i = 0; i < sizeof(rig->data.out); i++)
		rig->data.out[i] = (char)(i % 251 + 1);
}

void rig_open(struct rig *rig)
{
	set_up(rig, NULL, false);
}

void rig_open_with_srq(struct rig *rig)
{
	set_up(rig, NULL, true);
}

void rig_open_in(struct rig *rig, struct ibv_pd *pd)
{
	set_up(rig, pd, true);
}

void rig_empty(struct rig *rig)
{
	CHECK(!ibv_destroy_qp(rig->sender));
	CHECK(!ibv_destroy_qp(rig->receiver));
	CHECK(!rig->srq || !ibv_destroy_srq(rig->srq));
	CHECK(!ibv_destroy_cq(rig->cq));
	CHECK(!ibv_destroy_comp_channel(rig->channel));
	CHECK(!ibv_dereg_mr(rig->mr));
}

void rig_close(struct rig *rig)
{
	rig_empty(rig);
	CHECK(!ibv_dealloc_pd(rig->pd));
	CHECK(!ibv_close_device(rig->context));
}

int rig_post_recv(struct rig *rig, uint64_t id)
{
	struct ibv_sge sge = { (uintptr_t)rig->data.in, sizeof(rig->data.in), rig->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	return rig->srq ? ibv_post_srq_recv(rig->srq, &wr, &bad)
			: ibv_post_recv(rig->receiver, &wr, &bad);
}

int rig_post_send(struct rig *rig, uint64_t id)
{
	struct ibv_sge sge = { (uintptr_t)rig->data.out, sizeof(rig->data.out), rig->mr->lkey };
	struct ibv_send_wr wr = { .wr_id = id,
				  .sg_list = &sge,
				  .num_sge = 1,
				  .opcode = IBV_WR_SEND,
				  .send_flags = IBV_SEND_SIGNALED },
			   *bad;

	return ibv_post_send(rig->sender, &wr, &bad);
}

struct ibv_wc rig_completion(struct rig *rig)
{
	struct ibv_wc wc;

	AWAIT(ibv_poll_cq(rig->cq, 1, &wc) == 1);
	return wc;
}

enum ibv_wc_status rig_request(struct rig *rig, enum ibv_wr_opcode opcode, struct ibv_sge local,
			       const void *remote, uint32_t rkey)
{
	struct ibv_send_wr wr = { .sg_list = &local,
				  .num_sge = 1,
				  .opcode = opcode,
				  .send_flags = IBV_SEND_SIGNALED,
				  .wr.rdma = { (uintptr_t)remote, rkey } },
			   *bad;
	enum ibv_wc_status status;

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		wr.wr.atomic = (typeof(wr.wr.atomic)){ (uintptr_t)remote, 1, 0, rkey };
	CHECK(!ibv_post_send(rig->sender, &wr, &bad));
	status = rig_completion(rig).status;
	if (status != IBV_WC_SUCCESS)
		rig_reconnect(rig);
	return status;
}

enum ibv_wc_status rig_write(struct rig *rig, const void *remote, uint32_t rkey)
{
	struct ibv_sge out = { (uintptr_t)rig->data.out, sizeof(rig->data.out), rig->mr->lkey };

	return rig_request(rig, IBV_WR_RDMA_WRITE, out, remote, rkey);
}

void rig_reconnect(struct rig *rig)
{
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };

	CHECK(!ibv_modify_qp(rig->sender, &reset, IBV_QP_STATE));
	CHECK(!ibv_modify_qp(rig->receiver, &reset, IBV_QP_STATE));
	rig_connect(rig->sender, rig->receiver);
	rig_connect(rig->receiver, rig->sender);
}

char *map_pages(size_t count)
{
	char *pages = mmap(NULL, count * getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

void rig_exchange(struct rig *rig)
{
	memset(rig->data.in, 0, sizeof(rig->data.in));
	CHECK(!rig_post_recv(rig, 0));
	CHECK(!rig_post_send(rig, 0));
	for (int i = 0; i < 2; i++)
		CHECK(rig_completion(rig).status == IBV_WC_SUCCESS);
	CHECK(!memcmp(rig->data.in, rig->data.out, sizeof(rig->data.in)));
}

void check_device_works(void)
{
	struct rig rig;

	rig_open(&rig);
	rig_exchange(&rig);
	rig_close(&rig);
}

struct rdma_cm_id *resolve_loopback(struct rdma_event_channel *channel)
{
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct rdma_cm_id *id;

	CHECK(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&to, 60000));
	return id;
}

static void *make_call(void *arg)
{
	struct blocked *blocked = arg;

	blocked->tid = gettid();
	blocked->result = blocked->call(blocked->arg);
	blocked->error = errno;
	return NULL;
}

bool is_asleep(const struct blocked *blocked)
{
	char path[64], line[256];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", blocked->tid);
	CHECK(file = fopen(path, "re"));
	CHECK(fgets(line, sizeof(line), file));
	fclose(file);
	return strstr(line, ") S ");
}

void block_in(struct blocked *blocked, int (*call)(void *arg), void *arg)
{
	*blocked = (struct blocked){ .call = call, .arg = arg };
	CHECK(!pthread_create(&blocked->thread, NULL, make_call, blocked));
	AWAIT(blocked->tid && is_asleep(blocked));
}

/* Cancellation would leave the red zones of these frames poisoned. */
__attribute__((no_sanitize("address"))) int get_cm_event(void *channel)
{
	struct rdma_cm_event *event;

	return rdma_get_cm_event(channel, &event) ? -1 : rdma_ack_cm_event(event);
}

__attribute__((no_sanitize("address"))) int get_cq_event(void *channel)
{
	struct ibv_cq *cq;
	void *unused;

	if (ibv_get_cq_event(channel, &cq, &unused))
		return -1;
	ibv_ack_cq_events(cq, 1);
	return 0;
}

__attribute__((no_sanitize("address"))) int get_async_event(void *context)
{
	struct ibv_async_event event;

	if (ibv_get_async_event(context, &event))
		return -1;
	ibv_ack_async_event(&event);
	return event.event_type;
}

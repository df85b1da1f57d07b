// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What the library and the provider would do for a program. */
#include "tests/fuzz/rig.h"

#define REMOTE                                                                         \
	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC | \
	 FLUSH_ACCESS(XROCE_FLUSH_GLOBAL))
#define DEPTH 7

struct request uverbs_request(uint32_t file, uint32_t command, const void *in, size_t len)
{
	struct request request = { .op = XROCE_UVERBS, .arg = file };
	struct ib_uverbs_cmd_hdr hdr = { command, (sizeof(hdr) + len) / 4, 128 };
	struct ib_uverbs_ex_cmd_hdr ex = { .provider_out_words = 8 };
	size_t ex_len = command & IB_USER_VERBS_CMD_FLAG_EXTENDED ? sizeof(ex) : 0;

	if (ex_len)
		hdr.in_words = len / 8;
	memcpy(request.body, &hdr, sizeof(hdr));
	memcpy(request.body + 1, &ex, ex_len);
	memcpy(request.body + 1 + ex_len / 8, in, len);
	request.len = sizeof(hdr) + ex_len + len;
	return request;
}

int rig_uverbs(uint32_t command, const void *in, size_t len)
{
	struct request request = uverbs_request(rig.ctx->file.number, command, in, len);

	return rig_serve(&request);
}

struct verbs_qp *rig_qp(uint32_t handle)
{
	return context_get(rig.ctx, RESOURCE_QP, handle);
}

static void add_region(uint32_t pd, uint64_t start, uint64_t length, uint32_t access)
{
	require(!UVERBS(REG_MR, reg_mr, .start = start, .length = length, .hca_va = start,
			.pd_handle = pd, .access_flags = access | IBV_ACCESS_MW_BIND));
}

static void start_qp(uint32_t handle, uint8_t style)
{
	static const uint32_t masks[][3] = {
		[QP_RC / 2] = { IBV_QP_ACCESS_FLAGS,
				IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
					IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
				IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					IBV_QP_MAX_QP_RD_ATOMIC },
		[QP_UC / 2] = { IBV_QP_ACCESS_FLAGS,
				IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN },
		[QP_UD / 2] = { IBV_QP_QKEY },
	};
	static const uint32_t common[] = { IBV_QP_PKEY_INDEX | IBV_QP_PORT, 0, IBV_QP_SQ_PSN };
	struct ib_uverbs_modify_qp cmd = {
		.dest = { .sgid_index = style & 1, .is_global = 1, .port_num = 1 },
		.qp_handle = handle,
		.qkey = RIG_QKEY,
		.rq_psn = XROCE_MASK_24 - 3,
		.sq_psn = XROCE_MASK_24 - 3,
		.dest_qp_num = qp_number(&rig_qp(handle ^ 1)->qp),
		.qp_access_flags = REMOTE,
		.path_mtu = style & 2 ? IBV_MTU_4096 : IBV_MTU_256,
		.max_rd_atomic = style >> 2 & 3,
		.max_dest_rd_atomic = style >> 2 & 3,
		.min_rnr_timer = 1,
		.port_num = 1,
		.timeout = 12,
		.retry_cnt = 3,
		.rnr_retry = style & 16 ? 7 : 1,
	};

	memcpy(cmd.dest.dgid, &rig.net.ports[0].gids[style & 1].gid, sizeof(cmd.dest.dgid));
	for (int step = 0; step < 3; step++) {
		cmd.qp_state = IBV_QPS_INIT + step;
		cmd.attr_mask = IBV_QP_STATE | common[step] | masks[handle / 2][step];
		require(!rig_uverbs(IB_USER_VERBS_CMD_MODIFY_QP, &cmd, sizeof(cmd)));
	}
}

static void add_keys(void)
{
	require(!UVERBS(ALLOC_PD, alloc_pd, 0) && !UVERBS(ALLOC_PD, alloc_pd, 0));
	add_region(0, OPEN_BASE, OPEN_LEN, IBV_ACCESS_LOCAL_WRITE | REMOTE);
	add_region(0, READ_ONLY_BASE, SMALL_LEN, IBV_ACCESS_REMOTE_READ);
	add_region(1, FOREIGN_BASE, SMALL_LEN, IBV_ACCESS_LOCAL_WRITE | REMOTE);
	require(!UVERBS(ALLOC_MW, alloc_mw, .mw_type = IBV_MW_TYPE_1));
	require(!UVERBS(ALLOC_MW, alloc_mw, .mw_type = IBV_MW_TYPE_2));
}

void rig_furnish(void)
{
	static const uint8_t types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	int file = rig_serve(&(struct request){ .op = XROCE_OPEN_DEVICE });
	uint8_t style = next_byte();

	require(file > 0);
	rig.ctx = container_of(client_file(&rig.client, file, &context_file_type), struct context,
			       file);
	add_keys();
	require(!UVERBS(CREATE_COMP_CHANNEL, create_comp_channel, 0));
	require(!UVERBS(CREATE_CQ, create_cq, .cqe = 31, .comp_channel = file + 1));
	require(!UVERBS(CREATE_SRQ, create_srq, .max_wr = DEPTH, .max_sge = RIG_SGES));
	require(!UVERBS(
		CREATE_AH, create_ah,
		.attr = { .grh.dgid = { 0xfe, 0x80, [15] = 1 }, .is_global = 1, .port_num = 1 }));
	for (uint32_t i = 0; i < RIG_QPS; i++)
		require(!UVERBS(CREATE_QP, create_qp, .user_handle = i, .max_send_wr = DEPTH,
				.max_recv_wr = DEPTH, .max_send_sge = RIG_SGES,
				.max_recv_sge = RIG_SGES, .qp_type = types[i / 2],
				.is_srq = i % 2 && style & 32));
	for (uint32_t i = 0; i < RIG_QPS; i++)
		start_qp(i, style);
}

/* Fill a ring's next slot, as the provider would. */
static void *post(uint32_t handle, struct ring *ring, const void *entry, size_t len,
		  const struct rxe_sge sge[RIG_SGES])
{
	uint32_t index = ring->shared->producer_index & ring->mask;
	uint8_t *slot = ring_slot(ring, index);

	if (((index + 1) & ring->mask) == ring->shared->consumer_index)
		return NULL;
	memcpy(slot, entry, len);
	memcpy(slot + len, sge, RIG_SGES * sizeof(*sge));
	ring->shared->producer_index = (index + 1) & ring->mask;
	xroce_doorbell_ring(rig.ctx->doorbell, handle);
	return slot;
}

static uint32_t choose_sges(struct rxe_sge sge[RIG_SGES])
{
	uint32_t count = next_byte() % (RIG_SGES + 1);

	for (uint32_t i = 0; i < count; i++) {
		uint8_t size = next_byte();

		sge[i] = (struct rxe_sge){ OPEN_BASE + next_byte() * 112, size % 16 << size / 24,
					   KEY_OPEN };
	}
	return count;
}

void *rig_post_send(uint32_t handle)
{
	struct rxe_sge sge[RIG_SGES] = { 0 };
	uint8_t choice = next_byte();
	struct rxe_send_wqe wqe = { .wr = { .opcode = choice % 16, .send_flags = choice / 16 } };
	typeof(wqe.wr.wr) *wr = &wqe.wr.wr;
	uint64_t remote = OPEN_BASE + next_byte() * 120;

	wqe.dma.num_sge = choose_sges(sge);
	wqe.dma.length = ATOMIC_SIZE;
	wqe.wr.ex.invalidate_rkey = KEY_TYPE_2;
	if (handle >= QP_UD)
		wr->ud = (typeof(wr->ud)){ qp_number(&rig_qp(handle ^ 1)->qp), RIG_QKEY,
					   .ah_num = 1 };
	else if (wqe.wr.opcode == IBV_WR_BIND_MW)
		wr->mw = (typeof(wr->mw)){ remote,   512,
					   KEY_OPEN, choice & 16 ? KEY_TYPE_1 : KEY_TYPE_2,
					   0,	     REMOTE };
	else if (wqe.wr.opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		 wqe.wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		wr->atomic = (typeof(wr->atomic)){ remote, choice & 16, 1, KEY_OPEN, 0 };
	else
		wr->rdma = (typeof(wr->rdma)){ remote, KEY_OPEN, 0 };
	return post(handle, &rig_qp(handle)->sq, &wqe, sizeof(wqe), sge);
}

void *rig_post_recv(uint32_t handle)
{
	struct verbs_qp *qp = rig_qp(handle);
	struct rxe_sge sge[RIG_SGES] = { 0 };
	struct rxe_recv_wqe wqe = { .dma.num_sge = choose_sges(sge) };

	return post(handle, qp->srq ? &qp->srq->ring : &qp->rq, &wqe, sizeof(wqe), sge);
}

void rig_change_state(uint32_t handle)
{
	uint8_t state = next_byte() % (IBV_QPS_ERR + 1);

	UVERBS(MODIFY_QP, modify_qp, .qp_handle = handle, .attr_mask = IBV_QP_STATE,
	       .qp_state = state);
	if (state == IBV_QPS_RESET)
		start_qp(handle, next_byte());
}

void rig_poll_cqs(void)
{
	struct cq *cq;

	table_for_each(cq, &rig.ctx->objects[RESOURCE_CQ]) {
		cq->ring.shared->consumer_index = cq->ring.shared->producer_index;
		rig.ctx->doorbell->cq_arm[cq->obj.handle] = XROCE_CQ_ARM_NEXT;
	}
}

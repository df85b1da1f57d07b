// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A client that writes what it likes to its work queues, its CQ and its doorbell. */
#include "tests/fuzz/rig.h"

static void damage_entry(void *entry, size_t len)
{
	if (entry)
		damage(entry, len + RIG_SGES * sizeof(struct rxe_sge), next_byte() % 4);
}

static void damage_ring(struct verbs_qp *qp)
{
	struct ring *rings[] = { &qp->sq, qp->srq ? &qp->srq->ring : &qp->rq, &qp->send_cq->ring };
	uint8_t choice = next_byte();
	struct ring *ring = rings[choice / 4 % ARRAY_SIZE(rings)];

	if (choice % 4 == 0)
		ring->shared->producer_index = next_number();
	else if (choice % 4 == 1)
		ring->shared->consumer_index = next_number();
	else if (choice % 4 == 2)
		damage(ring->shared, 2 * sizeof(__u32), 1); /* the geometry */
	else
		damage(ring->shared->data, (size_t)(ring->mask + 1) << ring->slot_shift, 4);
	xroce_doorbell_ring(rig.ctx->doorbell, qp->obj.handle);
}

static void damage_doorbell(void)
{
	struct xroce_doorbell *db = rig.ctx->doorbell;

	damage(db, offsetof(struct xroce_doorbell, qp_state) + RIG_QPS, 2);
	damage(db->summary, sizeof(db->summary), 1);
	db->cq_arm[0] = next_byte();
}

static void resize(bool cq)
{
	uint32_t depth = next_byte();

	if (cq)
		UVERBS(RESIZE_CQ, resize_cq, .cqe = depth);
	else
		UVERBS(MODIFY_SRQ, modify_srq, .attr_mask = IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT,
		       .max_wr = depth, .srq_limit = depth / 2);
}

static void step(void)
{
	uint8_t op = next_byte();
	uint32_t handle = op / 16 % 8 % RIG_QPS;

	switch (op % 16) {
	case 0 ... 3:
		damage_entry(rig_post_send(handle), sizeof(struct rxe_send_wqe));
		break;
	case 4 ... 5:
		damage_entry(rig_post_recv(handle), sizeof(struct rxe_recv_wqe));
		break;
	case 6 ... 7:
		damage_ring(rig_qp(handle));
		break;
	case 8:
		damage_doorbell();
		break;
	case 9 ... 11:
		rig_exchange();
		break;
	case 12:
		rig_work();
		rig_pass_time(16 * USEC << op / 16);
		break;
	case 13:
		rig_poll_cqs();
		break;
	case 14:
		resize(op & 16);
		break;
	default:
		rig_change_state(handle);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	rig_start(data, size);
	rig_furnish();
	rig.guarded = true;
	while (input_left())
		step();
	rig_finish();
	return 0;
}

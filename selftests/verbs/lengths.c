// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Every opcode of every service, at the lengths where segmentation and padding change. */
#include <endian.h>

#include "conn.h"

/* Odd, so that nothing is aligned by luck. */
#define OFFSET 4093
#define SLACK  13

static bool has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

/* Programs poll the last byte of a message and take it that the rest is there. */
static void watch_arrival(struct conn *c, uint32_t len)
{
	const size_t last = OFFSET + len - 1;

	if (!len || c->qp->qp_type == IBV_QPT_UD)
		return;
	for (int spin = 0; spin < 200000; spin++)
		if (__atomic_load_n(&c->buf.data[last], __ATOMIC_ACQUIRE) == c->buf.expected[last])
			break;
	wait_until(__atomic_load_n(&c->buf.data[last], __ATOMIC_ACQUIRE) == c->buf.expected[last]);
	if (dev.xroce)
		buffer_verify_range(&c->buf, OFFSET, len);
}

static void request(struct conn *c, enum ibv_wr_opcode opcode, uint32_t len)
{
	struct ibv_wc wc;

	post_op(c, opcode, OFFSET, len);
	if (opcode == IBV_WR_RDMA_READ)
		watch_arrival(c, len);
	wc = expect_send(c, IBV_WC_SUCCESS);
	if (opcode == IBV_WR_RDMA_READ) {
		check_eq(wc.opcode, IBV_WC_RDMA_READ);
		check_eq(wc.byte_len, len);
	} else {
		check_eq(wc.opcode, is_send(opcode) ? IBV_WC_SEND : IBV_WC_RDMA_WRITE);
	}
}

static void respond(struct conn *c, enum ibv_wr_opcode opcode, uint32_t len)
{
	struct ibv_wc wc;

	watch_arrival(c, len);
	if (opcode == IBV_WR_RDMA_WRITE)
		return;
	if (is_send(opcode)) {
		wc = expect_message(c, OFFSET, len);
	} else {
		wc = expect_recv(c, IBV_WC_SUCCESS);
		check_eq(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
		check_eq(wc.byte_len, len);
	}
	check_eq(!!(wc.wc_flags & IBV_WC_WITH_IMM), has_immediate(opcode));
	if (has_immediate(opcode))
		check_eq(be32toh(wc.imm_data), IMMEDIATE);
}

static void transfer(struct conn *c, enum ibv_wr_opcode opcode, uint32_t len)
{
	bool reading = opcode == IBV_WR_RDMA_READ;

	step("%u bytes at path MTU %u", len, mtu_bytes(c->attr.path_mtu));
	buffer_refill(&c->buf);
	if (active == reading && c->qp->qp_type != IBV_QPT_UD)
		buffer_expect(&c->buf, OFFSET, OFFSET, len);
	if (!active && is_send(opcode))
		post_recv(c, OFFSET, GRH_SIZE + len + SLACK);
	else if (!active && has_immediate(opcode))
		post_recv(c, 0, SLACK); /* consumed, but never written */
	barrier();
	if (active)
		request(c, opcode, len);
	else if (!reading)
		respond(c, opcode, len);
	barrier();
	buffer_verify(&c->buf);
}

static void transfer_all(enum ibv_qp_type type, enum ibv_wr_opcode opcode, enum ibv_mtu path_mtu)
{
	const uint32_t mtu = mtu_bytes(path_mtu);
	/* Nothing holds back an unreliable sender, so its message must fit the receiver's ring. */
	const uint32_t large = (type == IBV_QPT_RC ? 300 : 30) * mtu + 3;
	const uint32_t lengths[] = { mtu - 1, mtu, mtu + 1, 2 * mtu, 2 * mtu + 1, 3 * mtu - 2 };
	struct conn c;

	conn_open(&c, OPTIONS(.type = type, .mtu = path_mtu, .size = OFFSET + 4 * mtu));
	for (uint32_t len = 0; len <= 9; len++)
		transfer(&c, opcode, len);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		if (type != IBV_QPT_UD || lengths[i] <= mtu)
			transfer(&c, opcode, lengths[i]);
	conn_close(&c);

	if (type != IBV_QPT_UD) {
		conn_open(&c, OPTIONS(.type = type, .mtu = path_mtu, .size = 2 * OFFSET + large));
		transfer(&c, opcode, large);
		conn_close(&c);
	}
}

#define LENGTHS_CASE(name, type, opcode)                                    \
	PAIR_CASE(name)                                                     \
	{                                                                   \
		for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= dev.mtu; mtu++) \
			transfer_all(IBV_QPT_##type, IBV_WR_##opcode, mtu); \
	}

LENGTHS_CASE(rc_send, RC, SEND)
LENGTHS_CASE(rc_send_imm, RC, SEND_WITH_IMM)
LENGTHS_CASE(rc_write, RC, RDMA_WRITE)
LENGTHS_CASE(rc_write_imm, RC, RDMA_WRITE_WITH_IMM)
LENGTHS_CASE(rc_read, RC, RDMA_READ)
LENGTHS_CASE(uc_send, UC, SEND)
LENGTHS_CASE(uc_send_imm, UC, SEND_WITH_IMM)
LENGTHS_CASE(uc_write, UC, RDMA_WRITE)
LENGTHS_CASE(uc_write_imm, UC, RDMA_WRITE_WITH_IMM)
LENGTHS_CASE(ud_send, UD, SEND)
LENGTHS_CASE(ud_send_imm, UD, SEND_WITH_IMM)

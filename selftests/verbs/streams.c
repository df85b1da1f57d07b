// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Long transfers, for clean links and for bad ones. */
#include "conn.h"

#define DEPTH 32

PAIR_CASE(one_large_write)
{
	struct conn c;

	conn_open(&c, OPTIONS(.size = 1 << 20));
	if (active) {
		post_op(&c, IBV_WR_RDMA_WRITE, 0, c.buf.size);
		expect_send(&c, IBV_WC_SUCCESS);
	} else {
		buffer_expect(&c.buf, 0, 0, c.buf.size);
	}
	conn_close(&c);
}

/* An odd number of packets, so that no batch or ring divides it. */
PAIR_CASE(many_179_packet_messages)
{
	const uint32_t len = 179 * mtu_bytes(dev.mtu), count = 1000, depth = 8;
	struct conn c;

	conn_open(&c, OPTIONS(.size = depth * len));
	if (!active)
		buffer_expect(&c.buf, 0, 0, c.buf.size);
	for (uint32_t i = 0; i < count + depth; i++) {
		size_t offset = i % depth * len;

		if (i >= depth && active) {
			expect_send(&c, IBV_WC_SUCCESS);
		} else if (i >= depth) {
			check_eq(expect_recv(&c, IBV_WC_SUCCESS).byte_len, len);
			buffer_verify_range(&c.buf, offset, len);
		}
		if (i < count && active) {
			post_op(&c, IBV_WR_SEND, offset, len);
		} else if (i < count) {
			memset(c.buf.data + offset, 0, len);
			post_recv(&c, offset, len);
		}
	}
	conn_close(&c);
}

struct operation {
	enum ibv_wr_opcode opcode;
	uint32_t offset, len;
};

/* Get ready for an operation, as its requester or its responder. Returns the receives posted. */
static int prepare(struct conn *c, const struct operation *op, bool requester)
{
	if (op->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD && !requester)
		*(uint64_t *)(c->buf.expected + op->offset) += 1;
	else if (op->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		*(uint64_t *)(c->buf.expected + op->offset) = 0;
	else if (requester == (op->opcode == IBV_WR_RDMA_READ))
		buffer_expect(&c->buf, op->offset, op->offset, op->len);

	if (requester || (op->opcode != IBV_WR_SEND && op->opcode != IBV_WR_RDMA_WRITE_WITH_IMM))
		return 0;
	post_recv(c, op->offset, op->len);
	return 1;
}

static struct operation choose(struct conn *c, size_t offset, uint32_t room, bool requester)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ,
						      IBV_WR_ATOMIC_FETCH_AND_ADD };
	struct operation op = { opcodes[random_below(ARRAY_SIZE(opcodes))], offset, 0 };

	op.len = random_below(random_below(2) ? room : 300);
	if (op.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		op.len = sizeof(uint64_t);
		if (!requester)
			memset(c->buf.data + offset, 0, op.len);
		buffer_accept(&c->buf, offset, op.len);
	}
	return op;
}

/* Each side requests in every other slot of the buffer. */
static void mixed_round(struct conn *c, uint32_t room)
{
	struct operation mine[DEPTH];
	struct request r;
	int receives = 0;

	buffer_refill(&c->buf);
	for (int slot = 0; slot < 2 * DEPTH; slot++) {
		bool requester = slot % 2 == active;
		struct operation op = choose(c, slot * room, room, requester);

		receives += prepare(c, &op, requester);
		if (requester)
			mine[slot / 2] = op;
	}
	barrier();
	for (int i = 0; i < DEPTH; i++) {
		request_init(&r, c, mine[i].opcode, mine[i].offset, mine[i].len);
		if (mine[i].opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
			r.wr.wr.atomic.compare_add = 1;
		post(c, &r);
	}
	for (int i = 0; i < DEPTH; i++)
		expect_send(c, IBV_WC_SUCCESS);
	while (receives--)
		expect_recv(c, IBV_WC_SUCCESS);
	barrier();
	buffer_verify(&c->buf);
}

/* Random operations in both directions at once. An atomic done twice shows as a 2. */
PAIR_CASE(mixed_operations)
{
	const uint32_t room = 32768;
	struct conn c;

	conn_create(&c, OPTIONS(.size = 2 * DEPTH * room));
	c.attr.timeout = 15;
	conn_connect(&c);
	for (int round = 0; round < 20; round++) {
		step("round %d", round);
		mixed_round(&c, room);
	}
	conn_close(&c);
}

/* A flow label each, and therefore as many UDP source ports. */
PAIR_CASE(sixty_four_flows)
{
	static struct conn conns[64];

	for (size_t i = 0; i < ARRAY_SIZE(conns); i++) {
		conn_create(&conns[i], OPTIONS());
		conns[i].attr.ah_attr.grh.flow_label = i + 1;
		conn_connect(&conns[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(conns); i++)
		send_message(&conns[i], i, 10000);
	for (size_t i = 0; i < ARRAY_SIZE(conns); i++)
		conn_close(&conns[i]);
}

/* A gigabyte of responses, all asked for at once. */
PAIR_CASE(read_storm)
{
	const uint32_t len = 128 << 10, depth = 128;
	static struct conn conns[64];

	for (size_t i = 0; i < ARRAY_SIZE(conns); i++)
		conn_open(&conns[i], OPTIONS(.size = len, .depth = depth));
	for (size_t i = 0; active && i < ARRAY_SIZE(conns); i++) {
		buffer_expect(&conns[i].buf, 0, 0, len);
		for (uint32_t n = 0; n < depth; n++)
			post_op(&conns[i], IBV_WR_RDMA_READ, 0, len);
	}
	for (uint32_t n = 0; active && n < depth; n++)
		for (size_t i = 0; i < ARRAY_SIZE(conns); i++)
			expect_send(&conns[i], IBV_WC_SUCCESS);
	for (size_t i = 0; i < ARRAY_SIZE(conns); i++)
		conn_close(&conns[i]);
}

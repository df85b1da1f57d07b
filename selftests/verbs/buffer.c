// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "buffer.h"

static void write_pattern(uint8_t *to, bool side, uint32_t generation, size_t from, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		uint32_t x = (uint32_t)(from + i + generation * 7919) * 0x9e3779b1;

		to[i] = (x ^ x >> 15) * 0x85ebca6b >> 25 << 1 | side;
	}
}

void buffer_refill(struct buffer *buf)
{
	buf->generation++;
	write_pattern(buf->expected - GUARD, active, buf->generation, -GUARD,
		      buf->size + 2 * GUARD);
	memcpy(buf->data - GUARD, buf->expected - GUARD, buf->size + 2 * GUARD);
}

static uint8_t *allocate(size_t size)
{
	uint8_t *memory = malloc(size + 2 * GUARD);

	check(memory);
	return memory;
}

void buffer_init(struct buffer *buf, size_t size, void *memory)
{
	*buf = (struct buffer){
		.data = (memory ? (uint8_t *)memory : allocate(size)) + GUARD,
		.expected = allocate(size) + GUARD,
		.size = size,
		.allocated = !memory,
	};
	buffer_refill(buf);
	buffer_register(buf, dev.pd, (uintptr_t)buf->data, ACCESS_ALL);
}

void buffer_free(struct buffer *buf)
{
	if (buf->mr)
		check_ok(ibv_dereg_mr(buf->mr));
	if (buf->allocated)
		free(buf->data - GUARD);
	free(buf->expected - GUARD);
}

void buffer_register(struct buffer *buf, struct ibv_pd *pd, uint64_t iova, int access)
{
	if (buf->mr)
		check_ok(ibv_dereg_mr(buf->mr));
	check(buf->mr = ibv_reg_mr_iova2(pd, buf->data, buf->size, iova, access));
	buf->iova = iova;
}

void buffer_share(struct buffer *buf, uint32_t rkey)
{
	uint64_t values[] = { buf->iova, rkey };

	exchange(values, ARRAY_SIZE(values));
	buf->remote_iova = values[0];
	buf->remote_key = values[1];
}

struct ibv_sge buffer_sge(const struct buffer *buf, size_t offset, uint32_t len)
{
	return (struct ibv_sge){ .addr = buf->iova + offset, .length = len, .lkey = buf->mr->lkey };
}

void buffer_expect(struct buffer *buf, size_t to, size_t from, size_t len)
{
	check(to + len <= buf->size);
	write_pattern(buf->expected + to, peer_is_self() || !active, buf->generation, from, len);
}

void buffer_accept(struct buffer *buf, size_t offset, size_t len)
{
	memcpy(buf->expected + offset, buf->data + offset, len);
}

void buffer_verify_range(const struct buffer *buf, ssize_t offset, size_t len)
{
	if (!memcmp(buf->data + offset, buf->expected + offset, len))
		return;
	for (ssize_t i = offset; i < offset + (ssize_t)len; i++)
		if (buf->data[i] != buf->expected[i])
			fail("byte %zd of %zu is %#x, not %#x", i, buf->size, buf->data[i],
			     buf->expected[i]);
	fail("some bytes arrived late");
}

void buffer_verify(const struct buffer *buf)
{
	buffer_verify_range(buf, -GUARD, buf->size + 2 * GUARD);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Registered memory that knows what it should hold. Each side starts with a pattern that the other
 * can compute and that differs from the other's in every byte. A case declares what should have
 * arrived, and buffer_verify() compares everything, even unregistered guard bytes on both sides.
 */
#ifndef XROCE_SELFTESTS_VERBS_BUFFER_H
#define XROCE_SELFTESTS_VERBS_BUFFER_H

#include "test.h"

#define GUARD 64

#define ACCESS_REMOTE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define ACCESS_ALL    (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | ACCESS_REMOTE)

struct buffer {
	uint8_t *data;
	uint8_t *expected;
	size_t size;
	uint32_t generation;
	bool allocated;
	struct ibv_mr *mr;
	uint64_t iova;
	uint64_t remote_iova;
	uint32_t remote_key;
};

/* With memory, use that: it must have room for size + 2 * GUARD bytes. */
void buffer_init(struct buffer *buf, size_t size, void *memory);
void buffer_free(struct buffer *buf);
/* Replace the registration with one of the same bytes. */
void buffer_register(struct buffer *buf, struct ibv_pd *pd, uint64_t iova, int access);
/* Tell each other the address, and the key to use. */
void buffer_share(struct buffer *buf, uint32_t rkey);
/* Change to the next pattern. Both sides must do so equally often. */
void buffer_refill(struct buffer *buf);

struct ibv_sge buffer_sge(const struct buffer *buf, size_t offset, uint32_t len);

/* The peer's pattern from `from` onwards should now be at `to`. */
void buffer_expect(struct buffer *buf, size_t to, size_t from, size_t len);
/* Take whatever these bytes now hold as right. */
void buffer_accept(struct buffer *buf, size_t offset, size_t len);
void buffer_verify_range(const struct buffer *buf, ssize_t offset, size_t len);
void buffer_verify(const struct buffer *buf);

#endif

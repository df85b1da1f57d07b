/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A buffer for the device, and a model of what each of its bytes should be. */
#ifndef XROCE_TORTURE_MEMORY_H
#define XROCE_TORTURE_MEMORY_H

#include "base/util.h"

#define MAX_SGE 4

struct sg_list {
	uint32_t count;
	struct span {
		uint32_t offset, length;
	} spans[MAX_SGE];
};

struct memory {
	uint8_t *data, *model;
	uint8_t *scratch; /* room to write out a pattern */
	size_t size, capacity;
};

struct sg_list sg_single(uint32_t offset, uint32_t length);
/* At most length bytes, after the first skip. */
struct sg_list sg_slice(const struct sg_list *list, uint32_t skip, uint32_t length);

/* A pattern is an endless run of bytes, named by a number. */
uint64_t pattern_word(uint64_t pattern, uint64_t index);

/* Make it size bytes long, and fill all of it. */
void memory_reset(struct memory *mem, size_t size, uint64_t pattern);
void memory_free(struct memory *mem);
void memory_fill(struct memory *mem, const struct sg_list *list, uint64_t pattern);
bool memory_holds(struct memory *mem, const struct sg_list *list, uint64_t pattern);

/* These change the model. The device has written the pattern, or parts of it, or anything. */
void memory_expect(struct memory *mem, const struct sg_list *list, uint64_t pattern);
void memory_expect_parts(struct memory *mem, const struct sg_list *list, uint64_t pattern);
void memory_accept(struct memory *mem, const struct sg_list *list);

/* Fail unless the buffer equals the model. */
void memory_verify(const struct memory *mem, const struct sg_list *list, const char *what);
void memory_verify_all(const struct memory *mem, const char *what);

#endif

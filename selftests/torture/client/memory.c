// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "memory.h"

#include <string.h>
#include <sys/mman.h>

#include "report.h"

struct sg_list sg_single(uint32_t offset, uint32_t length)
{
	return (struct sg_list){ 1, { { offset, length } } };
}

struct sg_list sg_slice(const struct sg_list *list, uint32_t skip, uint32_t length)
{
	struct sg_list slice = { 0 };

	for (uint32_t i = 0; i < list->count; i++) {
		const struct span *span = &list->spans[i];
		uint32_t skipped = min(skip, span->length),
			 taken = min(length, span->length - skipped);

		slice.spans[slice.count++] = (struct span){ span->offset + skipped, taken };
		skip -= skipped;
		length -= taken;
	}
	return slice;
}

uint64_t pattern_word(uint64_t pattern, uint64_t index)
{
	uint64_t word = (pattern + index) * 0x9e3779b97f4a7c15;

	return word ^ word >> 29;
}

static void write_pattern(uint8_t *to, size_t length, uint64_t pattern)
{
	for (size_t i = 0; i < DIV_ROUND_UP(length, sizeof(uint64_t)); i++)
		((uint64_t *)to)[i] = pattern_word(pattern, i);
}

/* As many bytes of the pattern as the list holds. */
static const uint8_t *expand(struct memory *mem, const struct sg_list *list, uint64_t pattern)
{
	size_t length = 0;

	for (uint32_t i = 0; i < list->count; i++)
		length += list->spans[i].length;
	write_pattern(mem->scratch, length, pattern);
	return mem->scratch;
}

void memory_free(struct memory *mem)
{
	if (mem->data)
		check_ok(munmap(mem->data, 3 * mem->capacity));
	*mem = (struct memory){ 0 };
}

void memory_reset(struct memory *mem, size_t size, uint64_t pattern)
{
	if (size > mem->capacity) {
		memory_free(mem);
		mem->capacity = roundup_pow2(size);
		mem->data = mmap(NULL, 3 * mem->capacity, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		check(mem->data != MAP_FAILED);
		mem->model = mem->data + mem->capacity;
		mem->scratch = mem->model + mem->capacity;
	}
	mem->size = size;
	write_pattern(mem->data, size, pattern);
	write_pattern(mem->model, size, pattern);
}

void memory_expect(struct memory *mem, const struct sg_list *list, uint64_t pattern)
{
	const uint8_t *bytes = expand(mem, list, pattern);

	for (uint32_t i = 0; i < list->count; bytes += list->spans[i++].length)
		memcpy(mem->model + list->spans[i].offset, bytes, list->spans[i].length);
}

void memory_fill(struct memory *mem, const struct sg_list *list, uint64_t pattern)
{
	memory_expect(mem, list, pattern);
	for (const struct span *span = list->spans; span < list->spans + list->count; span++)
		memcpy(mem->data + span->offset, mem->model + span->offset, span->length);
}

bool memory_holds(struct memory *mem, const struct sg_list *list, uint64_t pattern)
{
	const uint8_t *bytes = expand(mem, list, pattern);

	for (uint32_t i = 0; i < list->count; bytes += list->spans[i++].length)
		if (memcmp(mem->data + list->spans[i].offset, bytes, list->spans[i].length) != 0)
			return false;
	return true;
}

void memory_expect_parts(struct memory *mem, const struct sg_list *list, uint64_t pattern)
{
	const uint8_t *bytes = expand(mem, list, pattern);

	for (const struct span *span = list->spans; span < list->spans + list->count; span++)
		for (uint32_t at = span->offset; at < span->offset + span->length; at++, bytes++)
			if (mem->data[at] == *bytes)
				mem->model[at] = *bytes;
}

void memory_accept(struct memory *mem, const struct sg_list *list)
{
	for (const struct span *span = list->spans; span < list->spans + list->count; span++)
		memcpy(mem->model + span->offset, mem->data + span->offset, span->length);
}

static void verify_span(const struct memory *mem, const struct span *span, const char *what)
{
	const uint8_t *data = mem->data + span->offset, *model = mem->model + span->offset;
	uint32_t first = 0, last = 0, count = 0;

	if (!memcmp(data, model, span->length))
		return;
	for (uint32_t i = 0; i < span->length; i++) {
		if (data[i] == model[i])
			continue;
		first = count++ ? first : i;
		last = i;
	}
	fail("wrong bytes in %s: %u of the %u at offset %u, from +%u (0x%02x, not 0x%02x) to +%u",
	     what, count, span->length, span->offset, first, data[first], model[first], last);
}

void memory_verify(const struct memory *mem, const struct sg_list *list, const char *what)
{
	for (uint32_t i = 0; i < list->count; i++)
		verify_span(mem, &list->spans[i], what);
}

void memory_verify_all(const struct memory *mem, const char *what)
{
	verify_span(mem, &(struct span){ 0, mem->size }, what);
}

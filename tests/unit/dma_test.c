// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Merged writes: how few calls they take, and in what order their bytes land. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "transport/dma.h"

#define SIZE 8192

static struct dma dma;
static uint8_t source[SIZE], bytes[SIZE];
static unsigned int landed[SIZE], pieces_written, calls;

static size_t record(struct memory *mem, uint64_t addr, const struct iovec *pieces, int count)
{
	uint64_t at = addr;

	calls++;
	for (int i = 0; i < count; i++) {
		pieces_written++;
		for (size_t n = 0; n < pieces[i].iov_len && at < SIZE; n++, at++) {
			bytes[at] = ((const uint8_t *)pieces[i].iov_base)[n];
			landed[at] = pieces_written;
		}
	}
	return at - addr;
}

static struct memory memory = { .write = record };

static void each_tail_lands_after_all_before_it(void **state)
{
	struct dma_stream stream = { .mem = &memory };
	uint32_t ends[100], at = 0;

	for (size_t i = 0; i < SIZE; i++)
		source[i] = i * 7 + 1;
	for (uint32_t i = 0; i < ARRAY_SIZE(ends); i++) {
		uint32_t len = 1 + i * 37 % 64;

		dma_write(&dma, &stream, at, source + at, len, DMA_END);
		ends[i] = at += len;
	}
	dma_flush(&dma);

	assert_int_equal(calls, DIV_ROUND_UP(ARRAY_SIZE(ends), DMA_MESSAGES));
	assert_memory_equal(bytes, source, at);
	for (uint32_t i = 1; i < ARRAY_SIZE(ends); i++) {
		uint32_t tail = ends[i] - min(ends[i] - ends[i - 1], 8U);

		assert_true(landed[ends[i] - 1] > landed[tail - 1]);
	}
}

static void relaxed_messages_share_a_piece_until_an_ordered_one(void **state)
{
	struct dma_stream stream = { .mem = &memory };

	for (uint32_t at = 0; at < 640; at += 64)
		dma_write(&dma, &stream, at, source + at + 1, 64, DMA_RELAXED_END);
	dma_write(&dma, &stream, 640, source + 641, 8, DMA_END);
	dma_flush(&dma);

	assert_memory_equal(bytes, source + 1, 648);
	assert_int_equal(landed[0], landed[639]);
	assert_true(landed[640] > landed[639]);
}

static void vectored_memory_takes_payload_where_it_lies(void **state)
{
	struct dma_stream stream = { .mem = &(struct memory){ .write = record, .vectored = true } };

	calls = 0;
	dma_write(&dma, &stream, 0, source, 1024, DMA_WITHIN);
	dma_write(&dma, &stream, 1024, source + 2048, 1024, DMA_END);
	memset(source, 1, 1024);
	memset(source + 2048, 2, 1024);
	dma_flush(&dma);

	assert_int_equal(calls, 1);
	assert_memory_equal(bytes, source, 1024);
	assert_memory_equal(bytes + 1024, source + 2048, 1024);
	assert_true(landed[2047] > landed[2039]);
}

static void failure_names_the_first_message_not_written(void **state)
{
	struct dma_stream stream = { .mem = &memory, .psn = 5 };

	dma_write(&dma, &stream, 0, source, 16, DMA_END);
	for (stream.psn = 6; stream.psn < 9; stream.psn++)
		dma_write(&dma, &stream, SIZE - 16 * (7 - (int)stream.psn), source, 16, DMA_END);
	dma_write(&dma, &stream, 0, source + 1, 16, DMA_END);
	dma_flush(&dma);

	assert_true(stream.failed);
	assert_int_equal(stream.merged_psn, 7);
	assert_memory_equal(bytes, source, 16);
}

static void failure_is_not_blamed_on_an_empty_message(void **state)
{
	struct dma_stream stream = { .mem = &memory, .psn = 5 };

	dma_write(&dma, &stream, SIZE - 16, source, 16, DMA_END);
	stream.psn = 7;
	dma_write(&dma, &stream, SIZE, source, 16, DMA_END);
	dma_flush(&dma);

	assert_true(stream.failed);
	assert_int_equal(stream.merged_psn, 7);
}

struct result {
	unsigned int landed[SIZE];
	uint8_t bytes[SIZE];
	struct dma_stream stream;
};

/* 80 messages from every 100th byte of the source, whose PSNs wrap. */
static void write_messages(struct result *result, uint64_t addr, uint32_t len, enum dma_place place,
			   bool repeat)
{
	struct dma_stream *stream = &result->stream;

	memset(result, 0, sizeof(*result));
	memset(landed, 0, sizeof(landed));
	memset(bytes, 0, sizeof(bytes));
	pieces_written = 0;
	stream->mem = &memory;
	for (uint32_t i = 0, count; i < 80 && !stream->failed; i += 1 + count) {
		stream->psn = (XROCE_MASK_24 - 10 + i) & XROCE_MASK_24;
		dma_write(&dma, stream, addr + i * len, source + i * 100, len, place);
		count = repeat ? min(dma_repeat_room(&dma, stream, len), 79 - i) : 0;
		if (count)
			dma_repeat(&dma, source + (i + 1) * 100, len, 100, count);
	}
	dma_flush(&dma);
	memcpy(result->landed, landed, sizeof(landed));
	memcpy(result->bytes, bytes, sizeof(bytes));
}

/* From the later addresses they run into the end of the memory. */
static void repeated_messages_are_like_those_written_singly(void **state)
{
	static struct result single, repeated;

	for (size_t i = 0; i < SIZE; i++)
		source[i] = i * 7 + 1;
	for (uint32_t len = 1; len <= 100; len += 9) {
		for (uint64_t addr = 0; addr < SIZE; addr += 53) {
			enum dma_place place = addr % 2 ? DMA_END : DMA_RELAXED_END;

			write_messages(&single, addr, len, place, false);
			write_messages(&repeated, addr, len, place, true);
			assert_int_equal(single.stream.failed, addr + 80 * len > SIZE);
			assert_memory_equal(&repeated, &single, sizeof(single));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_tail_lands_after_all_before_it),
		cmocka_unit_test(relaxed_messages_share_a_piece_until_an_ordered_one),
		cmocka_unit_test(vectored_memory_takes_payload_where_it_lies),
		cmocka_unit_test(failure_names_the_first_message_not_written),
		cmocka_unit_test(failure_is_not_blamed_on_an_empty_message),
		cmocka_unit_test(repeated_messages_are_like_those_written_singly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

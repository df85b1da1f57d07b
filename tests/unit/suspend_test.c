// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a context's memory offers to the transport around a stall. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "uverbs/context.h"

static void ignore(struct context *ctx)
{
}

static size_t read_nothing(struct memory *mem, uint64_t addr, const struct iovec *pieces, int count)
{
	return 0;
}

static size_t read_no_ranges(struct memory *mem, const struct memory_range *ranges, int range_count,
			     const struct iovec *pieces, int count)
{
	return 0;
}

static int accesses_until_ranges_are_offered(struct context *ctx)
{
	int count = 0;

	do
		ctx->memory.read(&ctx->memory, 0, NULL, 0);
	while (++count < 1000 && !ctx->memory.read_ranges);
	return count;
}

static void ranges_are_read_apart_for_a_while_after_a_stall(void **state)
{
	static const struct host_ops ops = { .begin_access = ignore, .end_access = ignore };
	static struct memory access = { .read = read_nothing, .read_ranges = read_no_ranges };
	static struct host host = { .ops = &ops };
	static struct worker worker = { .host = &host };
	static struct context ctx = { .worker = &worker, .access = &access };

	engine_init(&worker.engine, NULL, NULL, 1);
	list_init(&ctx.backlog.node);
	context_init_memory(&ctx);
	assert_int_equal(accesses_until_ranges_are_offered(&ctx), 1);
	context_stall(&ctx);
	context_unstall(&ctx);
	assert_int_equal(accesses_until_ranges_are_offered(&ctx), 256);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_are_read_apart_for_a_while_after_a_stall),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

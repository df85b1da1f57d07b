// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Timers, tables and the arena, each against the plainest model of it. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/table.h"
#include "base/timer.h"
#include "uverbs/arena.h"

#include <cmocka.h>

#define COUNT  200
#define ROUNDS 20000

static struct timers timers;
static struct timer pool[COUNT];
static uint64_t due[COUNT], last_fired;

static uint64_t earliest(void)
{
	uint64_t first = NEVER;

	for (int i = 0; i < COUNT; i++)
		first = min(first, due[i]);
	return first;
}

/* Each also cancels its neighbour, which may be due too. */
static void expire(struct timer *timer)
{
	size_t i = timer - pool, neighbour = (i + 1) % COUNT;

	assert_false(timer->armed);
	assert_int_equal(due[i], earliest());
	last_fired = due[i];
	timer_cancel(&timers, &pool[neighbour]);
	due[i] = due[neighbour] = NEVER;
}

static void timers_fire_once_and_in_order(void **state)
{
	uint64_t seed = 1, now = 0;

	for (int i = 0; i < COUNT; i++) {
		timer_init(&pool[i], expire);
		due[i] = NEVER;
	}
	for (int round = 0; round < ROUNDS; round++) {
		uint32_t i = prng_next(&seed) % COUNT, action = prng_next(&seed) % 8;
		uint64_t deadline = now + prng_next(&seed) % 100;

		if (action < 3) {
			timer_arm(&timers, &pool[i], due[i] = deadline);
		} else if (action < 6) {
			timer_arm_by(&timers, &pool[i], deadline);
			due[i] = min(due[i], deadline);
		} else if (action == 6) {
			timer_cancel(&timers, &pool[i]);
			due[i] = NEVER;
		} else {
			timers_run(&timers, now += 3);
			assert_true(last_fired <= now && earliest() > now);
		}
		assert_int_equal(timers_next(&timers), earliest());
	}
	assert_true(last_fired > 0);
}

static void table_gives_the_lowest_free_handle(void **state)
{
	struct table table = { 0 };
	bool used[COUNT + 1] = { 0 }, *entry;
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		uint32_t handle = prng_next(&seed) % COUNT;

		assert_ptr_equal(table_get(&table, handle), used[handle] ? &used[handle] : NULL);
		if (used[handle]) {
			table_remove(&table, handle);
		} else {
			handle = (bool *)memchr(used, false, sizeof(used)) - used;
			assert_int_equal(table_add(&table, &used[handle]), handle);
		}
		used[handle] = !used[handle];
	}
	assert_null(table_get(&table, UINT32_MAX));
	table_for_each(entry, &table) {
		table_remove(&table, entry - used);
		*entry = false;
	}
	assert_int_equal(table.count, 0);
	assert_null(memchr(used, true, sizeof(used)));
	table_free(&table);
}

static void arena_hands_out_zeroed_ranges_and_joins_them_again(void **state)
{
	struct extent *extents[COUNT] = { 0 }, *all;
	struct arena arena;
	uint64_t seed = 3;

	assert_int_equal(arena_open(&arena), 0);
	for (int round = 0; round < ROUNDS / 10; round++) {
		uint32_t i = prng_next(&seed) % COUNT;

		if (extents[i]) {
			arena_free(&arena, extents[i]);
			extents[i] = NULL;
			if (i % 2)
				arena_trim(&arena, i % 4 == 1 ? 0 : NEVER);
			continue;
		}
		assert_int_equal(arena_alloc(&arena, arena_round(1 + prng_next(&seed) % 200000),
					     &extents[i]),
				 0);
		/* A page that is shared with another range, or left over from one, has a mark. */
		for (size_t at = 0; at < extents[i]->size; at += getpagesize())
			assert_int_equal(((uint8_t *)extents[i]->data)[at]++, 0);
	}
	for (int i = 0; i < COUNT; i++)
		if (extents[i])
			arena_free(&arena, extents[i]);
	assert_true(arena_trim(&arena, NEVER));
	assert_int_equal(arena_alloc(&arena, ARENA_SIZE, &all), 0);
	assert_int_equal(all->offset, 0);
	assert_int_equal(arena_alloc(&arena, arena_round(1), &all), -ENOSPC);
	arena_close(&arena);
}

static uint64_t resident(const struct arena *arena)
{
	struct stat file;

	assert_int_equal(fstat(arena->fd, &file), 0);
	return file.st_blocks * 512;
}

/* One large ring, and many small neighbours that are merged. */
static void arena_gives_pages_back_in_bounded_steps(void **state)
{
	const uint64_t step = 1 << 20, small = arena_round(1);
	struct extent *extent;
	struct arena arena;

	assert_int_equal(arena_open(&arena), 0);
	for (uint64_t at = 0; at < 8 * step; at += at ? small : 4 * step) {
		assert_int_equal(arena_alloc(&arena, at ? small : 4 * step, &extent), 0);
		memset(extent->data, 1, extent->size);
		arena_free(&arena, extent);
	}
	for (uint64_t left = 8 * step; left; left -= step) {
		assert_int_equal(resident(&arena), left);
		assert_int_equal(arena_trim(&arena, 0), left == step);
	}
	assert_int_equal(resident(&arena), 0);
	arena_close(&arena);
}

static void arena_cannot_be_shrunk(void **state)
{
	struct arena arena;

	assert_int_equal(arena_open(&arena), 0);
	assert_int_equal(ftruncate(arena.fd, 0), -1);
	assert_int_equal(errno, EPERM);
	arena_close(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timers_fire_once_and_in_order),
		cmocka_unit_test(table_gives_the_lowest_free_handle),
		cmocka_unit_test(arena_hands_out_zeroed_ranges_and_joins_them_again),
		cmocka_unit_test(arena_gives_pages_back_in_bounded_steps),
		cmocka_unit_test(arena_cannot_be_shrunk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

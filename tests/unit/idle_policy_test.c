// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a worker chooses after a pass, and what it tells its programs. The clock is the test's. */
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include <cmocka.h>

#include "daemon/idle_policy.h"
#include "daemon/priority.h"
#include "uverbs/context.h"

#define PROGRAMS 40

static struct xroce_doorbell doorbells[PROGRAMS];
static struct context contexts[PROGRAMS];
static struct worker worker;
static struct idle_policy idle;
static uint32_t here, elsewhere;
static uint64_t yield_time, call_time;
static long preemptions;
static enum priority chosen;

uint64_t test_clock(void) __asm__("__wrap_clock_now");

uint64_t test_clock(void)
{
	return worker.engine.now;
}

int test_yield(void) __asm__("__wrap_sched_yield");

int test_yield(void)
{
	worker.engine.now += yield_time;
	return 0;
}

int test_getrusage(int who, struct rusage *usage) __asm__("__wrap_getrusage");

int test_getrusage(int who, struct rusage *usage)
{
	worker.engine.now += call_time;
	usage->ru_nivcsw = preemptions;
	return 0;
}

void priority_set(enum priority priority, uint64_t now)
{
	chosen = priority;
}

static void start(int programs)
{
	int cpu = sched_getcpu();
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
	here = XROCE_ON_CPU(cpu);
	elsewhere = XROCE_ON_CPU(cpu + 1);

	worker.engine.now = 1000 * MSEC;
	call_time = preemptions = 0;
	idle = (struct idle_policy){ .may_move = true };
	list_init(&worker.watched);
	for (int i = 0; i < programs; i++) {
		doorbells[i] = (struct xroce_doorbell){ 0 };
		contexts[i] = (struct context){ .doorbell = &doorbells[i] };
		list_append(&worker.watched, &contexts[i].watched);
	}
}

static enum rest empty_pass_after(uint64_t time)
{
	worker.engine.now += time;
	return idle_choose(&idle, &worker, 0, false);
}

static enum rest work(void)
{
	return idle_choose(&idle, &worker, 1, false);
}

static int passes_until_sleep(uint64_t each)
{
	int passes = 1;

	while (empty_pass_after(each) != REST_SLEEP)
		assert_in_range(passes++, 0, 100000);
	return passes;
}

static uint32_t announced_cpu(void)
{
	return doorbells[0].worker & XROCE_CPU_MASK;
}

/* Two looks at a program that has to share its core, by a worker that is still spinning. */
static enum rest watch_crowded_program(uint32_t cpu)
{
	enum rest rest;

	work();
	for (int look = 0; look < 2; look++) {
		doorbells[0].poller = cpu | XROCE_CROWDED;
		rest = empty_pass_after(MSEC);
	}
	return rest;
}

static void a_worker_names_the_core_it_moves_to_and_does_not_yield_there(void **state)
{
	start(1);
	assert_int_equal(watch_crowded_program(elsewhere), REST_NONE);
	assert_int_equal(idle.move_to, elsewhere);
	assert_int_equal(announced_cpu(), elsewhere);
}

static void a_move_that_failed_is_taken_back_in_the_next_pass(void **state)
{
	start(1);
	watch_crowded_program(elsewhere);
	idle.move_to = 0;
	empty_pass_after(USEC);
	assert_int_equal(announced_cpu(), here);
}

static void a_worker_stays_on_the_core_of_its_program(void **state)
{
	start(1);
	watch_crowded_program(here);
	assert_int_equal(idle.move_to, 0);
	assert_int_equal(announced_cpu(), here);
}

static void an_idle_worker_yields_and_then_sleeps(void **state)
{
	start(1);
	work();
	assert_int_equal(empty_pass_after(10 * USEC), REST_YIELD);
	assert_int_equal(announced_cpu(), here);
	assert_int_equal(passes_until_sleep(USEC / 10), 990);
	assert_int_equal(announced_cpu(), 0);
}

static void yield_for(uint64_t time)
{
	yield_time = time;
	idle_rest(&idle, REST_YIELD);
}

static void a_worker_that_shares_its_core_yields_after_each_pass(void **state)
{
	start(1);
	work();
	yield_for(USEC);
	assert_int_equal(empty_pass_after(USEC), REST_NONE);
	yield_for(10 * USEC);
	for (int pass = 0; pass < 16; pass++) {
		assert_int_equal(empty_pass_after(USEC), REST_YIELD);
		yield_for(USEC);
	}
	assert_int_equal(empty_pass_after(USEC), REST_NONE);
}

static void time_that_other_threads_take_does_not_end_a_spin(void **state)
{
	start(1);
	work();
	assert_int_equal(passes_until_sleep(50 * USEC), 100);
}

static void a_worker_spins_longer_for_a_program_that_polls(void **state)
{
	start(1);
	doorbells[0].poller = here;
	work();
	work();
	assert_int_equal(passes_until_sleep(USEC), 400);
}

static void a_worker_spins_longer_after_bulk_work(void **state)
{
	start(1);
	idle_choose(&idle, &worker, 32, false);
	assert_int_equal(passes_until_sleep(USEC), 400);
}

static void a_worker_spins_longer_on_a_slow_processor(void **state)
{
	start(1);
	call_time = 1200;
	empty_pass_after(0);
	work();
	assert_int_equal(passes_until_sleep(USEC), 400);
	work();
	assert_int_equal(passes_until_sleep(50 * USEC), 100);
}

static enum rest rest_after_news(void)
{
	contexts[0].has_news = true;
	doorbells[0].waiting = true;
	return empty_pass_after(USEC);
}

static void a_worker_yields_to_a_program_that_it_wakes_only_in_bulk_work(void **state)
{
	start(1);
	work();
	assert_int_equal(rest_after_news(), REST_NONE);
	idle_rest(&idle, REST_NONE);
	idle_choose(&idle, &worker, 32, false);
	assert_int_equal(rest_after_news(), REST_YIELD);
}

static void a_crowded_worker_sleeps_at_once_until_it_is_on_another_core(void **state)
{
	start(1);
	for (int look = 0; look < 8; look++) {
		assert_int_not_equal(work(), REST_SLEEP);
		preemptions++;
		empty_pass_after(MSEC);
	}
	empty_pass_after(MSEC);
	assert_int_equal(work(), REST_SLEEP);
	idle.crowded_cpu = elsewhere;
	empty_pass_after(MSEC);
	assert_int_not_equal(work(), REST_SLEEP);
}

/* Returns for how many milliseconds it then sleeps at once. */
static int pause_after_crowding(int looks)
{
	int pause = 0;

	while (looks--) {
		preemptions++;
		empty_pass_after(MSEC);
	}
	for (; work() == REST_SLEEP; pause++)
		empty_pass_after(MSEC);
	return pause;
}

static void a_worker_that_stays_crowded_pauses_for_longer(void **state)
{
	start(1);
	assert_int_equal(pause_after_crowding(8), 8);
	assert_int_equal(pause_after_crowding(2), 32);
	assert_int_equal(pause_after_crowding(2), 100);
	empty_pass_after(SEC);
	assert_int_equal(pause_after_crowding(8), 8);
}

static void a_long_spin_does_not_keep_a_program_asleep(void **state)
{
	start(1);
	work();
	doorbells[0].waiting = true;
	empty_pass_after(99 * USEC);
	assert_true(doorbells[0].waiting);
	empty_pass_after(USEC);
	assert_false(doorbells[0].waiting);
}

static void a_slow_processor_wakes_an_idle_program_less_often(void **state)
{
	start(1);
	call_time = 1200;
	empty_pass_after(0);
	work();
	doorbells[0].waiting = true;
	empty_pass_after(399 * USEC);
	assert_true(doorbells[0].waiting);
	empty_pass_after(USEC);
	assert_false(doorbells[0].waiting);
}

static void a_stream_does_not_wake_a_program_that_has_just_had_news(void **state)
{
	start(1);
	work();
	worker.engine.now += 400 * USEC;
	contexts[0].has_news = true;
	empty_pass_after(0);
	doorbells[0].waiting = true;
	worker.engine.now += 499 * USEC;
	work();
	assert_true(doorbells[0].waiting);
	worker.engine.now += USEC;
	work();
	assert_false(doorbells[0].waiting);
}

static void a_woken_worker_names_its_core_before_its_pass_and_wakes_nobody(void **state)
{
	start(1);
	assert_int_equal(empty_pass_after(0), REST_SLEEP);
	doorbells[0].waiting = true;
	idle_wake_up(&worker);
	assert_int_equal(announced_cpu(), here);
	assert_true(doorbells[0].waiting);
}

static enum priority priority_asleep(void)
{
	idle_rest(&idle, REST_SLEEP);
	return chosen;
}

static void a_worker_is_raised_only_while_its_last_yield_was_slow(void **state)
{
	start(1);
	work();
	assert_int_equal(priority_asleep(), PRIORITY_PROMPT);
	yield_for(MSEC);
	assert_int_equal(chosen, PRIORITY_RAISED);
	assert_int_equal(priority_asleep(), PRIORITY_RAISED);
	yield_for(USEC);
	assert_int_equal(chosen, PRIORITY_LEVEL);
	assert_int_equal(priority_asleep(), PRIORITY_PROMPT);
}

static void a_worker_is_not_raised_for_bulk_work(void **state)
{
	start(1);
	yield_for(MSEC);
	idle_choose(&idle, &worker, 32, false);
	assert_int_equal(priority_asleep(), PRIORITY_PROMPT);
	empty_pass_after(20 * MSEC);
	assert_int_equal(priority_asleep(), PRIORITY_RAISED);

	for (int pass = 0; pass <= 50; pass++, worker.engine.now += 10 * USEC) {
		assert_int_equal(chosen, PRIORITY_RAISED);
		idle_rest(&idle, idle_choose(&idle, &worker, 1, true));
	}
	assert_int_equal(chosen, PRIORITY_LEVEL);
}

static void vain_spins_make_a_worker_sleep_at_once_for_a_while(void **state)
{
	start(1);
	for (int spin = 0; spin < 16; spin++) {
		work();
		assert_int_equal(passes_until_sleep(USEC), 100);
	}
	assert_int_equal(work(), REST_SLEEP);
	worker.engine.now += 100 * MSEC;
	work();
	assert_int_equal(passes_until_sleep(USEC), 100);
}

static void a_worker_that_preempted_a_post_naps_once(void **state)
{
	start(1);
	empty_pass_after(0);
	doorbells[0].poller = here | XROCE_POSTING;
	assert_int_equal(empty_pass_after(200 * USEC), REST_NAP);
	assert_int_equal(empty_pass_after(USEC), REST_SLEEP);
}

static void a_worker_wakes_a_few_programs_in_a_pass_and_all_before_it_sleeps(void **state)
{
	start(PROGRAMS);
	work();
	for (int pass = 0; pass < 99; pass++)
		empty_pass_after(USEC);
	for (int i = 0; i < PROGRAMS; i++)
		doorbells[i].waiting = true;

	assert_int_equal(empty_pass_after(200 * USEC), REST_NONE);
	assert_int_equal(idle.wake_count, ARRAY_SIZE(idle.to_wake));
	idle_rest(&idle, REST_NONE);
	assert_int_equal(empty_pass_after(USEC), REST_SLEEP);
	for (int i = 0; i < PROGRAMS; i++)
		assert_false(doorbells[i].waiting);
}

static void a_stream_wakes_many_programs_no_more_often_than_one(void **state)
{
	start(PROGRAMS);
	work();
	for (int i = 0; i < PROGRAMS; i++)
		doorbells[i].waiting = true;
	worker.engine.now += 500 * USEC;
	idle_rest(&idle, work());
	assert_false(doorbells[0].waiting);
	for (int i = 0; i < PROGRAMS; i++)
		doorbells[i].waiting = true;
	work();
	assert_int_equal(idle.wake_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_worker_names_the_core_it_moves_to_and_does_not_yield_there),
		cmocka_unit_test(a_move_that_failed_is_taken_back_in_the_next_pass),
		cmocka_unit_test(a_worker_stays_on_the_core_of_its_program),
		cmocka_unit_test(an_idle_worker_yields_and_then_sleeps),
		cmocka_unit_test(a_worker_that_shares_its_core_yields_after_each_pass),
		cmocka_unit_test(time_that_other_threads_take_does_not_end_a_spin),
		cmocka_unit_test(a_worker_spins_longer_for_a_program_that_polls),
		cmocka_unit_test(a_worker_spins_longer_after_bulk_work),
		cmocka_unit_test(a_worker_spins_longer_on_a_slow_processor),
		cmocka_unit_test(a_worker_yields_to_a_program_that_it_wakes_only_in_bulk_work),
		cmocka_unit_test(a_crowded_worker_sleeps_at_once_until_it_is_on_another_core),
		cmocka_unit_test(a_worker_that_stays_crowded_pauses_for_longer),
		cmocka_unit_test(a_long_spin_does_not_keep_a_program_asleep),
		cmocka_unit_test(a_slow_processor_wakes_an_idle_program_less_often),
		cmocka_unit_test(a_stream_does_not_wake_a_program_that_has_just_had_news),
		cmocka_unit_test(a_woken_worker_names_its_core_before_its_pass_and_wakes_nobody),
		cmocka_unit_test(a_worker_is_raised_only_while_its_last_yield_was_slow),
		cmocka_unit_test(a_worker_is_not_raised_for_bulk_work),
		cmocka_unit_test(vain_spins_make_a_worker_sleep_at_once_for_a_while),
		cmocka_unit_test(a_worker_that_preempted_a_post_naps_once),
		cmocka_unit_test(a_worker_wakes_a_few_programs_in_a_pass_and_all_before_it_sleeps),
		cmocka_unit_test(a_stream_wakes_many_programs_no_more_often_than_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

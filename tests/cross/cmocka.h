/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* As much of cmocka as wire_test.c needs, for the cross compilers. A failure ends the program. */
#ifndef XROCE_TESTS_CROSS_CMOCKA_H
#define XROCE_TESTS_CROSS_CMOCKA_H

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
	const char *name;
	void (*run)(void **state);
};

static jmp_buf skipped;

static inline void assert_holds(int holds, const char *file, int line)
{
	if (holds)
		return;
	printf("%s:%d: failed\n", file, line);
	exit(1);
}

static inline void run_case(const struct CMUnitTest *test)
{
	if (setjmp(skipped)) {
		printf("%s skipped\n", test->name);
		return;
	}
	test->run(NULL);
	printf("%s passed\n", test->name);
}

static inline int run_cases(const struct CMUnitTest *tests, size_t count)
{
	for (size_t i = 0; i < count; i++)
		run_case(&tests[i]);
	return 0;
}

#define assert_true(condition)	       assert_holds(!!(condition), __FILE__, __LINE__)
#define assert_non_null(pointer)       assert_true(pointer)
#define assert_int_equal(a, b)	       assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define assert_memory_equal(a, b, len) assert_true(!memcmp(a, b, len))
#define skip()			       longjmp(skipped, 1)
#define cmocka_unit_test(function)  \
	{                           \
#function, function \
	}
#define cmocka_run_group_tests(tests, setup, teardown) \
	run_cases(tests, sizeof(tests) / sizeof(*(tests)))

#endif

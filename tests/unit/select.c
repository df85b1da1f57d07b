// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Lets pytest run each cmocka case in a process of its own. The linker puts this in front of
 * cmocka's runner: XROCE_LIST_CASES=1 prints the cases' names, and XROCE_CASE=NAME runs one.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

typeof(_cmocka_run_group_tests) __real__cmocka_run_group_tests, __wrap__cmocka_run_group_tests;

int __wrap__cmocka_run_group_tests(const char *group, const struct CMUnitTest *const cases,
				   const size_t count, CMFixtureFunction setup,
				   CMFixtureFunction teardown)
{
	const char *only = getenv("XROCE_CASE");

	if (getenv("XROCE_LIST_CASES")) {
		for (size_t i = 0; i < count; i++)
			puts(cases[i].name);
		return 0;
	}
	if (only)
		cmocka_set_test_filter(only);
	return __real__cmocka_run_group_tests(group, cases, count, setup, teardown);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TALLY_NAME(name) #name,

static uint64_t tallies[TALLY_COUNT];
static __thread char activity[256];

void tally_add(enum tally tally, uint64_t amount)
{
	__atomic_fetch_add(&tallies[tally], amount, __ATOMIC_RELAXED);
}

void tally_print(void)
{
	static const char *const names[] = { TALLIES(TALLY_NAME) };

	printf("checked:");
	for (int i = 0; i < TALLY_COUNT; i++)
		printf(" %s=%" PRIu64, names[i], tallies[i]);
	putchar('\n');
}

void report_activity(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(activity, sizeof(activity), format, args);
	va_end(args);
}

void fail(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printf("FAILED: %s\n  in %s\n", text, activity);
	_exit(EXIT_FAILURE);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "test.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static char current_step[200];

void step(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(current_step, sizeof(current_step), format, args);
	va_end(args);
}

void fail_at(const char *file, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	printf("\nFAILED at %s:%d, %s side: %s\n", file, line, active ? "active" : "passive",
	       current_step);
	exit(EXIT_FAILURE);
}

void skip(const char *reason)
{
	printf("skipped: %s\n", reason);
	exit(EXIT_SKIPPED);
}

bool keep_waiting(struct waiter *waiter)
{
	uint64_t now = time(NULL);

	if (!waiter->turns++)
		waiter->deadline = now + PATIENCE_S;
	if (waiter->turns < 20)
		sched_yield();
	else
		usleep(50);
	return now < waiter->deadline;
}

uint32_t random_below(uint32_t limit)
{
	static unsigned short state[3] = { 1, 2, 3 };

	return nrand48(state) % limit;
}

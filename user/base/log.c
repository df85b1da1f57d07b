// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/timer.h"

#define LIMIT_WINDOW (5 * SEC)
#define LIMIT_LINES  10

bool log_quiet;

static __printf(2, 0) void print(uint32_t suppressed, const char *fmt, va_list args)
{
	char text[768], more[48] = "";
	int saved = errno;

	if (log_quiet)
		return;
	vsnprintf(text, sizeof(text), fmt, args);
	if (suppressed)
		snprintf(more, sizeof(more), " (and %u more like it)", suppressed);
	fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, text, more);
	errno = saved;
}

void log_line(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print(0, fmt, args);
	va_end(args);
}

void log_with_limit(struct log_limit *limit, const char *fmt, ...)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	uint64_t now = clock_now();
	va_list args;

	pthread_mutex_lock(&lock);
	if (now >= limit->window_end) {
		limit->window_end = now + LIMIT_WINDOW;
		limit->printed = 0;
	}
	if (limit->printed < LIMIT_LINES) {
		va_start(args, fmt);
		print(limit->suppressed, fmt, args);
		va_end(args);
		limit->printed++;
		limit->suppressed = 0;
	} else {
		limit->suppressed++;
	}
	pthread_mutex_unlock(&lock);
}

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
void (*log_output)(const char *line, size_t len);

static __printf(2, 0) void print(uint32_t suppressed, const char *fmt, va_list args)
{
	char text[768], more[48] = "", line[sizeof(text) + sizeof(more) + 64];
	int saved = errno, len;

	if (log_quiet)
		return;
	vsnprintf(text, sizeof(text), fmt, args);
	if (suppressed)
		snprintf(more, sizeof(more), " (and %u more like it)", suppressed);
	len = snprintf(line, sizeof(line), "%.32s: %s%s\n", program_invocation_short_name, text,
		       more);
	if (log_output)
		log_output(line, len);
	else
		fputs(line, stderr);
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

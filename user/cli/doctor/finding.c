// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/doctor/finding.h"

#include <stdarg.h>
#include <stdio.h>

static unsigned int problems;

void doctor_say(enum finding finding, const char *subject, const char *fmt, ...)
{
	static const char *const labels[] = {
		[FINE] = "ok", [NOTE] = "note", [PROBLEM] = "PROBLEM"
	};
	va_list args;

	problems += finding == PROBLEM;
	printf("%-8s %-11s ", labels[finding], subject);
	va_start(args, fmt);
	vprintf(fmt, args);
	va_end(args);
	putchar('\n');
}

unsigned int doctor_problems(void)
{
	return problems;
}

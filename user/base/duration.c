// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/duration.h"

#include <inttypes.h>
#include <stdio.h>

struct duration_text duration_format(uint64_t nanoseconds)
{
	static const struct {
		uint64_t from, length;
		const char *name;
	} units[] = {
		{ 7200 * SEC, 3600 * SEC, "h" },
		{ 120 * SEC, 60 * SEC, "min" },
		{ SEC, SEC, "s" },
		{ 0, MSEC, "ms" },
	};
	struct duration_text out;
	size_t i = 0;

	while (nanoseconds < units[i].from)
		i++;
	snprintf(out.text, sizeof(out.text), "%" PRIu64 " %s", nanoseconds / units[i].length,
		 units[i].name);
	return out;
}

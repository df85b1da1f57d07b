// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xroce/fault.h>

const struct unit units_of_chance[] = {
	{ "%", XROCE_CERTAIN / 100 },
	{ "", XROCE_CERTAIN / 100 },
	{ NULL, 0 },
};

const struct unit units_of_time[] = {
	{ "h", 3600 * SEC }, { "min", 60 * SEC }, { "m", 60 * SEC }, { "s", SEC },
	{ "ms", MSEC },	     { "us", USEC },	  { "µs", USEC },    { NULL, 0 },
};

const struct unit units_of_rate[] = {
	{ "gbit", 1000000000 }, { "mbit", 1000000 }, { "kbit", 1000 }, { "bit", 1 }, { NULL, 0 },
};

bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end && !errno && *number >= least &&
	       *number <= most;
}

bool quantity_parse(const char *text, const struct unit *units, uint64_t *value)
{
	char *end;
	double number = strtod(text, &end);

	if (end == text || !(number >= 0))
		return false;
	end += strspn(end, " ");
	while (units->name && strcasecmp(end, units->name) != 0)
		units++;
	if ((!units->name && (*end || number > 0)) || !(number * (double)units->size < 0x1p63))
		return false;
	*value = (uint64_t)(2 * number * (double)units->size + 1) / 2;
	return true;
}

struct quantity_text quantity_format(uint64_t value, const struct unit *units)
{
	const struct unit *best = units;
	struct quantity_text out;

	for (; units->name; units++)
		if (value < best->size && units->size < best->size)
			best = units;
	snprintf(out.text, sizeof(out.text), "%g%s", (double)value / (double)best->size,
		 best->name);
	return out;
}

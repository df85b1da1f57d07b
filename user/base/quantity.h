/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Numbers, with and without units, as people type them in options. */
#ifndef XROCE_BASE_QUANTITY_H
#define XROCE_BASE_QUANTITY_H

#include "base/util.h"

/* Decimal, or hexadecimal after 0x. */
bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number);

/* A list of these has the largest first, and ends with a NULL name. */
struct unit {
	const char *name;
	uint64_t size;
};

/* For parts of XROCE_CERTAIN, nanoseconds, and bits per second. */
extern const struct unit units_of_chance[], units_of_time[], units_of_rate[];

/* A number that may have a fraction, and a unit in either case. 0 needs no unit. */
bool quantity_parse(const char *text, const struct unit *units, uint64_t *value);

struct quantity_text {
	char text[32];
};

/* In the largest unit that it fills, as it could be typed: "1.5ms". */
struct quantity_text quantity_format(uint64_t value, const struct unit *units);

#endif

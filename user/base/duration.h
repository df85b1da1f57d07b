/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Lengths of time, for people. */
#ifndef XROCE_BASE_DURATION_H
#define XROCE_BASE_DURATION_H

#include "base/util.h"

struct duration_text {
	char text[24];
};

/* In the largest unit that keeps it telling, rounded down: "340 ms", "8 s", "12 min". */
struct duration_text duration_format(uint64_t nanoseconds);

#endif

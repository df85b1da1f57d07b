/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finding the rings that the provider has mapped. */
#ifndef XROCE_SELFTESTS_VERBS_MAPPINGS_H
#define XROCE_SELFTESTS_VERBS_MAPPINGS_H

#include "test.h"

#define MAX_MAPPINGS 16

struct mapping {
	void *start;
	size_t size;
};

/* The shared mappings that are not among the known ones. Returns how many. */
size_t find_mappings(struct mapping *found, const struct mapping *known, size_t known_count);

#endif

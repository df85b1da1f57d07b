/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Faults that are injected on the way out, for `xroced --loss`. */
#ifndef XROCE_LINK_FAULTS_H
#define XROCE_LINK_FAULTS_H

#include "base/util.h"

/* Each sending thread has its own. */
struct faults {
	double loss; /* 0 to 1 */
	uint64_t random;
};

static inline bool faults_drop(struct faults *faults)
{
	return faults->loss > 0 && (prng_next(&faults->random) >> 11) * 0x1p-53 < faults->loss;
}

#endif

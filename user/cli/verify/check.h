/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Checking one record: a line for each bad frame, and counts for the summary. */
#ifndef XROCE_CLI_VERIFY_CHECK_H
#define XROCE_CLI_VERIFY_CHECK_H

#include "cli/verify/unwrap.h"

/* Frames that end too soon, and the lengths of their records. */
struct cut_frames {
	unsigned long count;
	uint32_t shortest, longest;
};

struct totals {
	unsigned long frames, contents[CONTENTS];
	int unknown_link_type; /* the latest */
	unsigned long good, bad_icrc, malformed;
	unsigned long unsupported; /* good, but not for xroce */
	unsigned long batches, batched, tunnelled;

	/* RoCEv2 that cannot be checked. */
	struct cut_frames snapped;  /* by the snap length */
	struct cut_frames mirrored; /* before they were captured */
	unsigned long fragmented;
	unsigned long foreign; /* with IPv6 headers that RoCEv2 does not allow */
};

void check_record(struct totals *totals, const struct record *record);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One reading of the daemon's counters. */
#ifndef XROCE_CLI_STATS_SNAPSHOT_H
#define XROCE_CLI_STATS_SNAPSHOT_H

#include <xroce/observe.h>

#include "base/util.h"

struct snapshot {
	uint64_t time;
	struct xroce_device_info devices[XROCE_MAX_DEVICES];
	size_t device_count;
	struct xroce_totals totals;
	struct xroce_qp_info *qps; /* by rising QPN */
	size_t qp_count;
};

/* Says why if it fails. Reallocates qps, which the caller frees. */
bool snapshot_read(int sock, struct snapshot *snapshot);
int snapshot_compare_qps(const void *left, const void *right);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One reading of the daemon's counters, and the forms in which `xroce stats` prints it. */
#ifndef XROCE_CLI_STATS_STATS_H
#define XROCE_CLI_STATS_STATS_H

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

/* Rates are since the earlier one. */
void stats_print_table(const struct snapshot *now, const struct snapshot *earlier);
void stats_print_json(const struct snapshot *snapshot, bool one_line);
void stats_print_prometheus(const struct snapshot *snapshot);

int stats_compare_qps(const void *left, const void *right);

#endif

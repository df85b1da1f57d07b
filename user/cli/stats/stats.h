/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The forms in which `xroce stats` prints a snapshot. */
#ifndef XROCE_CLI_STATS_STATS_H
#define XROCE_CLI_STATS_STATS_H

#include "cli/stats/snapshot.h"

/* Rates are since the earlier one. */
void stats_print_table(const struct snapshot *now, const struct snapshot *earlier);
void stats_print_json(const struct snapshot *snapshot, bool one_line);
void stats_print_prometheus(const struct snapshot *snapshot);
/* One line on standard error. */
void stats_log_traffic(uint64_t packets, uint64_t bytes, uint64_t injected_drops);

#endif

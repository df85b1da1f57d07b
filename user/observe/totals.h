/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Publishing the QPs' counters, and summing them for each device over the QPs that it has had. */
#ifndef XROCE_OBSERVE_TOTALS_H
#define XROCE_OBSERVE_TOTALS_H

#include "core/qp_table.h"
#include "observe/observer.h"

void publisher_start(struct observer *observer);
/* From any thread: XDP's counts of arrivals have been corrected. */
void totals_invalidate(struct observer *observer);
/* A port no longer has this filter, and the next one's counts will start from zero. */
void totals_leave_filter(struct observer *observer, const struct port *port,
			 const struct filter *filter);
void totals_qp_destroyed(struct observer *observer, struct qp_entry *entry);
/* XROCE_READ_HW_COUNTERS and XROCE_READ_TOTALS. */
int totals_report_hw_counters(struct observer *observer, uint32_t device, struct command *cmd);
int totals_report(struct observer *observer, uint32_t size, struct command *cmd);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A device's totals under the sysfs names of Soft-RoCE, mlx5 and the InfiniBand PMA. */
#ifndef XROCE_OBSERVE_HW_COUNTERS_H
#define XROCE_OBSERVE_HW_COUNTERS_H

#include "observe/observer.h"

/* How often the maps and these files are brought up to date. */
#define PUBLISH_PERIOD (500 * MSEC)

void hw_counters_write(struct observer *observer);
/* The counters in hw_counters, as last written. Returns how many. */
size_t hw_counters_list(const struct port_observer *state, struct xroce_hw_counter *counters);

#endif

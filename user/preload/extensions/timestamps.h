/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion timestamps. The device's clock is CLOCK_MONOTONIC, in nanoseconds. */
#ifndef XROCE_PRELOAD_EXTENSIONS_TIMESTAMPS_H
#define XROCE_PRELOAD_EXTENSIONS_TIMESTAMPS_H

#include <infiniband/verbs.h>

#define TIMESTAMP_WC_FLAGS \
	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

void timestamps_describe(struct ibv_device_attr_ex *attr, size_t attr_size);
/* For a new CQ. Both return 0 or an errno. */
int timestamps_enable(struct ibv_cq_ex *cq);
int timestamps_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values);

#endif

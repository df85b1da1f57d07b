/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The answers to `rdma resource`. The functions that return int give 0 or -errno. */
#ifndef XROCE_PRELOAD_DISCOVERY_RESOURCE_H
#define XROCE_PRELOAD_DISCOVERY_RESOURCE_H

#include "preload/discovery/query.h"

int resource_get_summary(struct query *query);

/* Whether the request is one that resource_get() answers. */
bool resource_is_asked_for(const struct query *query);
int resource_get(struct query *query);
/* The same for `rdma statistic show mr`, which gets only the numbers. */
int resource_get_mr_counters(struct query *query);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The answers to `rdma statistic`. Each returns 0 or -errno. */
#ifndef XROCE_PRELOAD_DISCOVERY_STATISTIC_H
#define XROCE_PRELOAD_DISCOVERY_STATISTIC_H

#include "preload/discovery/query.h"

int statistic_get(struct query *query);
int statistic_get_status(struct query *query);

#endif

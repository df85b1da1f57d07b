/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading the faults that a daemon has injected. */
#ifndef XROCE_CLI_FAULT_LIST_H
#define XROCE_CLI_FAULT_LIST_H

#include <xroce/fault.h>

#include "base/rpc.h"

/* In the order of their ids. Returns how many, or -errno: -EOPNOTSUPP from an earlier release. */
int fault_list(const struct rpc *rpc, struct xroce_fault_info list[XROCE_MAX_FAULTS]);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the commands that take an interface share. */
#ifndef XROCE_CLI_INTERFACE_H
#define XROCE_CLI_INTERFACE_H

#include <xroce/observe.h>

#include "base/rpc.h"

/* For a command whose one argument is an interface: 0 with *ifindex set, or the exit status. */
int interface_argument(int argc, char **argv, int first, int *ifindex);

/* Whether the daemon serves the interface, and if so as which device. */
bool interface_device(const struct rpc *rpc, int ifindex, struct xroce_device_info *device);

/* The link of every interface that the daemon serves. */
enum xroce_link interface_link(const struct rpc *rpc);
/* The same, and what is known against the XDP link. */
enum xroce_link interface_read_link(const struct rpc *rpc, struct xroce_link_info *info);

/* Whether the XDP link has lost good frames in the last ten minutes. */
static inline bool interface_is_deaf(const struct xroce_link_info *info)
{
	return info->age && info->age < 600 * SEC;
}

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the kernel would answer on NETLINK_RDMA, to rdma-core and to iproute2's rdma. */
#ifndef XROCE_PRELOAD_DISCOVERY_NLDEV_H
#define XROCE_PRELOAD_DISCOVERY_NLDEV_H

#include "preload/discovery/answers.h"

/* With the lock. Appends every answer to one request, errors included. Returns 0 or -ENOBUFS. */
int nldev_answer(const struct nlmsghdr *request, struct answers *out);

#endif

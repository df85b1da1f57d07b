/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A lab's network: a bridge in a namespace of its own, and a veth pair to each host. */
#ifndef XROCE_CLI_LAB_NETWORK_H
#define XROCE_CLI_LAB_NETWORK_H

#include "cli/run/hosts.h"

#define LAB_INTERFACE "eth0"

struct bridge {
	struct mnl_socket *netlink;
	unsigned int ifindex;
};

/* Both work in the caller's network namespace, and say why if they fail. */
bool bridge_create(struct bridge *bridge);
bool bridge_connect_host(const struct bridge *bridge, unsigned int host, unsigned int host_count);

#endif

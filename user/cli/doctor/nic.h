/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the kernel says about an interface and its driver. None of it needs privilege. */
#ifndef XROCE_CLI_DOCTOR_NIC_H
#define XROCE_CLI_DOCTOR_NIC_H

#include <linux/ethtool.h>

#include "base/util.h"

/* From <linux/netdev.h>, which Debian 12 lacks. */
enum nic_xdp_feature {
	NIC_XDP_REDIRECT = 1 << 1,
	NIC_XDP_ZERO_COPY = 1 << 3,
	NIC_XDP_MULTI_BUFFER = 1 << 5,
};

struct nic {
	char driver[32], bus_address[32];
	bool has_roce_engine; /* that is switched on */
	bool ethernet, up, carrier, has_address;
	unsigned int mtu;
	unsigned int rx_queues; /* 0 if the driver does not say */
	struct ethtool_channels channels;
	bool has_lro;
	bool xdp_features_known; /* Linux tells from 6.3 on */
	uint64_t xdp_features;
};

/* Returns 0 or -errno. */
int nic_inspect(struct nic *nic, const char *name);

#endif

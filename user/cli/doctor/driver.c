// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a driver needs for native XDP. docs/operating.md has the same facts as a table. */
#include <string.h>

#include "cli/doctor/doctor.h"
#include "loader/loader.h"

#define GENERIC_MODE "xroce will use generic mode, which turns GRO off for all traffic"

static const struct driver {
	const char *name;
	bool is_upper;		 /* other devices receive its frames */
	bool needs_half_queues;	 /* it keeps the other half for XDP to transmit on */
	bool refuses_lro;	 /* and hardware GRO */
	unsigned int native_mtu; /* the largest, or 0 for any */
	const char *roce_cmode;	 /* of the devlink parameter, and what must follow it */
} drivers[] = {
	{ "bonding", .is_upper = true },
	{ "hv_netvsc", .is_upper = true },
	{ "ena", .needs_half_queues = true, .native_mtu = 3498 },
	{ "gve", .needs_half_queues = true, .refuses_lro = true, .native_mtu = 2032 },
	{ "ice", .roce_cmode = "runtime`" },
	{ "bnxt_en", .roce_cmode = "permanent` and reboot" },
	{ "mlx5_core", .refuses_lro = true },
};

static struct driver driver_of(const struct nic *nic)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (!strcmp(nic->driver, drivers[i].name))
			return drivers[i];
	return (struct driver){ .name = nic->driver };
}

static bool lacks_queues(const char *name, const struct nic *nic)
{
	const struct ethtool_channels *has = &nic->channels;
	unsigned int half = (has->max_combined ?: has->max_tx) / 2;

	if (!half || (has->max_combined ? has->combined_count <= half
					: has->tx_count <= half && has->rx_count == has->tx_count))
		return false;
	if (has->max_combined)
		doctor_say(NOTE, "driver",
			   "%s needs half of its queues for XDP, so " GENERIC_MODE
			   "; for native mode, run `ethtool -L %s combined %u`",
			   nic->driver, name, half);
	else
		doctor_say(NOTE, "driver",
			   "%s needs half of its queues for XDP, so " GENERIC_MODE
			   "; for native mode, run `ethtool -L %s rx %u tx %u`",
			   nic->driver, name, half, half);
	return true;
}

/* Returns whether any setting stands in the way. */
static bool check_settings(const char *name, const struct nic *nic, const struct driver *driver)
{
	bool found = driver->needs_half_queues && lacks_queues(name, nic);

	if (driver->native_mtu && nic->mtu > driver->native_mtu) {
		doctor_say(NOTE, "driver",
			   "%s has no XDP at this MTU, so " GENERIC_MODE
			   "; for native mode, run `ip link set dev %s mtu %u`",
			   nic->driver, name, driver->native_mtu);
		found = true;
	}
	if (driver->refuses_lro && nic->has_lro) {
		doctor_say(NOTE, "driver",
			   "%s has no XDP beside LRO, so " GENERIC_MODE
			   "; for native mode, run `ethtool -K %s lro off rx-gro-hw off`",
			   nic->driver, name);
		found = true;
	}
	return found;
}

static void check_features(const struct nic *nic)
{
	if (!nic->xdp_features_known)
		doctor_say(
			NOTE, "driver",
			"%s; this kernel does not list XDP features, so see which mode xroced reports",
			nic->driver);
	else if (!(nic->xdp_features & NIC_XDP_REDIRECT))
		doctor_say(NOTE, "driver",
			   "%s offers no native XDP here, so " GENERIC_MODE
			   "; `--link udp` leaves it on",
			   nic->driver);
	else if (!(nic->xdp_features & NIC_XDP_MULTI_BUFFER) && nic->mtu > XROCE_MAX_MTU)
		doctor_say(
			NOTE, "driver",
			"%s has no multi-buffer XDP, so this MTU may force generic mode; for native mode, lower it to 3000",
			nic->driver);
	else
		doctor_say(FINE, "driver", "%s has native XDP, %s zero-copy", nic->driver,
			   nic->xdp_features & NIC_XDP_ZERO_COPY ? "with" : "without");
}

void doctor_driver(const char *name, const struct nic *nic)
{
	struct driver driver = driver_of(nic);

	if (!strcmp(nic->driver, "veth") && loader_kernel_at_least(MULTI_BUFFER_KERNEL))
		doctor_say(FINE, "driver", "veth passes whole batches to generic XDP");
	else if (driver.is_upper)
		doctor_say(FINE, "driver",
			   "%s receives through other devices, so xroce will use generic mode",
			   nic->driver);
	else if (!check_settings(name, nic, &driver))
		check_features(nic);
}

void doctor_roce_engine(const char *name, const struct nic *nic)
{
	if (nic->has_roce_engine)
		doctor_say(
			PROBLEM, "RoCE engine",
			"the NIC of %s takes RoCEv2 frames itself; to use xroce instead, run `devlink dev param set pci/%s name enable_roce value false cmode %s",
			name, nic->bus_address,
			driver_of(nic).roce_cmode
				?: "driverinit` and then `devlink dev reload` on it");
}

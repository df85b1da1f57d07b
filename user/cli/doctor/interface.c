// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The checks of one interface: link, driver, MTU, queues and XDP program. */
#include <errno.h>
#include <string.h>

#include "cli/doctor/doctor.h"
#include "cli/doctor/nic.h"
#include "cli/interface.h"
#include "loader/loader.h"
#include "wire/packet.h"

static void check_link(const char *name, const struct nic *nic)
{
	if (!nic->up)
		doctor_say(PROBLEM, "link", "%s is down; run `ip link set dev %s up`", name, name);
	else if (!nic->carrier)
		doctor_say(PROBLEM, "link",
			   "%s has no carrier; check the cable, or bring up the other end", name);
	else if (!nic->has_address)
		doctor_say(
			NOTE, "link",
			"%s has no IP address; unless a VLAN above it has one, add one with `ip address add`",
			name);
	else
		doctor_say(FINE, "link", "%s is up and has an address", name);
}

static void check_driver(const struct nic *nic)
{
	if (!strcmp(nic->driver, "veth") && loader_kernel_at_least(MULTI_BUFFER_KERNEL))
		doctor_say(FINE, "driver", "veth passes whole batches to generic XDP");
	else if (!strcmp(nic->driver, "bonding") || !strcmp(nic->driver, "hv_netvsc"))
		doctor_say(FINE, "driver",
			   "%s receives through other devices, so xroce will use generic mode",
			   nic->driver);
	else if (!nic->xdp_features_known)
		doctor_say(
			NOTE, "driver",
			"%s; this kernel does not list XDP features, so see which mode xroced reports",
			nic->driver);
	else if (!(nic->xdp_features & NIC_XDP_REDIRECT))
		doctor_say(
			NOTE, "driver",
			"%s offers no native XDP here, so xroce will use generic mode; for speed, use a NIC that does",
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

static void check_mtu(const char *name, const struct nic *nic, bool udp)
{
	unsigned int best = udp || loader_kernel_at_least(MULTI_BUFFER_KERNEL) ? XROCE_MAX_MTU
									       : XROCE_MAX_MTU / 2;
	unsigned int path_mtu = min(best, path_mtu_within(nic->mtu, XROCE_HEADER_ROOM));

	if (path_mtu + XROCE_HEADER_ROOM > nic->mtu)
		doctor_say(PROBLEM, "MTU",
			   "%u is too small for RoCE; run `ip link set dev %s mtu 1500`", nic->mtu,
			   name);
	else if (path_mtu < best)
		doctor_say(
			NOTE, "MTU",
			"%u allows path MTU %u; for %u, run `ip link set dev %s mtu %u` and allow as much on the whole path",
			nic->mtu, path_mtu, best, name, best + XROCE_LINUX_HEADER_ROOM);
	else if (path_mtu + XROCE_LINUX_HEADER_ROOM > nic->mtu)
		doctor_say(
			NOTE, "MTU",
			"%u allows path MTU %u, but Linux's devices and rdma_cm want %u for that",
			nic->mtu, path_mtu, path_mtu + XROCE_LINUX_HEADER_ROOM);
	else
		doctor_say(FINE, "MTU", "%u allows path MTU %u", nic->mtu, path_mtu);
}

static void check_roce_engine(const char *name, const struct nic *nic)
{
	const char *cmode = !strcmp(nic->driver, "ice")	      ? "runtime"
			    : !strcmp(nic->driver, "bnxt_en") ? "permanent"
							      : "driverinit";

	if (nic->has_roce_engine)
		doctor_say(
			PROBLEM, "RoCE engine",
			"the NIC of %s takes RoCEv2 frames itself; to use xroce instead, run `devlink dev param set pci/%s name enable_roce value false cmode %s`%s",
			name, nic->bus_address, cmode,
			!strcmp(cmode, "driverinit")  ? " and then `devlink dev reload` on it"
			: !strcmp(cmode, "permanent") ? " and reboot"
						      : "");
}

static void check_queues(const char *name, const struct nic *nic)
{
	if (nic->rx_queues > XROCE_MAX_QUEUES)
		doctor_say(
			PROBLEM, "queues",
			"%u receive queues are more than xroce serves; run `ethtool -L %s combined %d`",
			nic->rx_queues, name, XROCE_MAX_QUEUES);
	else if (nic->rx_queues)
		doctor_say(FINE, "queues", "%u for receiving", nic->rx_queues);
}

static void check_program(int ifindex, bool served)
{
	struct loader_program prog;
	char why[LOADER_WHY_LEN];
	int err = loader_adopt(&prog, ifindex, why) ?: loader_check_mode(ifindex, prog.mode, why);

	if (err == -ENOENT && !served)
		doctor_say(FINE, "XDP", "no program is in the way");
	else if (!err || (err == -EPERM && served))
		doctor_say(FINE, "XDP", "xroce's program is attached in %s mode",
			   loader_mode_name(prog.mode));
	else
		doctor_say(err == -EPERM ? NOTE : PROBLEM, "XDP", "%s", why);
	loader_release(&prog);
}

void doctor_interface(const char *name, int ifindex, const struct rpc *daemon, enum xroce_link link)
{
	struct xroce_device_info device;
	bool served = daemon && interface_device(daemon, ifindex, &device);
	struct nic nic;
	int err = nic_inspect(&nic, name);

	if (err) {
		doctor_say(PROBLEM, "link", "cannot inspect %s: %s", name, strerror(-err));
		return;
	}
	if (!nic.ethernet && link != XROCE_LINK_UDP) {
		doctor_say(NOTE, "link", "%s is not Ethernet, so only the UDP link can serve it",
			   name);
		link = XROCE_LINK_UDP;
	}
	check_link(name, &nic);
	check_roce_engine(name, &nic);
	check_mtu(name, &nic, link == XROCE_LINK_UDP);
	if (link != XROCE_LINK_UDP) {
		check_driver(&nic);
		check_queues(name, &nic);
		check_program(ifindex, served);
	}
	if (served)
		doctor_say(device.active ? FINE : PROBLEM, "device", "%.*s is %s",
			   (int)sizeof(device.name), device.name,
			   device.active ? "active" : "down; xroced's log says why");
	else if (daemon)
		doctor_say(
			PROBLEM, "device",
			"the running daemon does not serve %s; restart xroced with it among its interfaces",
			name);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The checks of one interface: link, driver, MTU, queues and XDP program. */
#include <errno.h>
#include <string.h>

#include "cli/doctor/doctor.h"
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
		doctor_say(FINE, "XDP", "%s",
			   prog.dispatcher_id ? "xroce will join libxdp's dispatcher"
					      : "no program is in the way");
	else if (!err || (err == -EPERM && served))
		doctor_say(FINE, "XDP", "xroce's program is attached in %s mode",
			   loader_mode_name(prog.mode));
	else
		doctor_say(err == -EPERM ? NOTE : PROBLEM, "XDP", "%s", why);
	loader_release(&prog);
}

/* After a daemon has left XDP, or should. */
static void check_deafness(const struct rpc *daemon)
{
	struct xroce_link_info info;
	enum xroce_link link = interface_read_link(daemon, &info);

	if (link == XROCE_LINK_UDP && info.cause[0])
		doctor_say(NOTE, "XDP", "xroced uses the UDP link instead, because: %s",
			   info.cause);
	else if (interface_is_deaf(&info))
		doctor_say(PROBLEM, "XDP", "%s; use `--link udp`", info.cause);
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
	doctor_roce_engine(name, &nic);
	check_mtu(name, &nic, link == XROCE_LINK_UDP);
	if (link != XROCE_LINK_UDP) {
		doctor_driver(name, &nic);
		check_queues(name, &nic);
		check_program(ifindex, served);
	}
	if (served) {
		check_deafness(daemon);
		doctor_say(device.active ? FINE : PROBLEM, "device", "%.*s is %s",
			   (int)sizeof(device.name), device.name,
			   device.active ? "active" : "down; xroced's log says why");
	} else if (daemon && interface_link(daemon) == XROCE_LINK_NONE) {
		doctor_say(PROBLEM, "device",
			   "a private daemon cannot serve %s; leave `xroce run --private`", name);
	} else if (daemon) {
		doctor_say(
			PROBLEM, "device",
			"the running daemon does not serve %s; restart xroced with it among its interfaces",
			name);
	}
}

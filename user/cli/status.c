// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce status: an interface's link, its XDP program and maps, and the daemon behind it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/interface.h"
#include "loader/loader.h"
#include "wire/packet.h"

/* Returns whether a daemon serves the interface. */
static bool print_daemon(int ifindex, struct xroce_device_info *device)
{
	struct rpc rpc;
	int err = rpc_connect(&rpc);
	bool served;

	if (err) {
		printf("daemon:    %s\n", err == -ECONNREFUSED
						  ? "none; every frame passes to the kernel"
						  : rpc.problem);
		return false;
	}
	served = interface_device(&rpc, ifindex, device);
	rpc_close(&rpc);
	if (served)
		printf("daemon:    serving %.*s, port %s, path MTU %u, %u queue%s, %s\n",
		       (int)sizeof(device->name), device->name, device->active ? "active" : "down",
		       device->active_mtu, device->queues, device->queues == 1 ? "" : "s",
		       device->zero_copy ? "zero-copy" : "copy mode");
	else
		puts("daemon:    running, but not serving this interface");
	return served;
}

static void print_drops(const __u64 drops[XROCE_DROP_REASONS])
{
	puts("drops:");
	for (int reason = 0; reason < XROCE_DROP_REASONS; reason++)
		printf("  %-15s %llu\n", drop_reason_name(reason),
		       (unsigned long long)drops[reason]);
}

static int print_maps(const struct loader_program *prog)
{
	__u64 drops[XROCE_DROP_REASONS];

	puts("map ids:");
	for (int map = 0; map < LOADER_MAPS; map++)
		if (prog->map_id[map])
			printf("  %-15s %u\n", loader_map_name(map), prog->map_id[map]);
	if (loader_read_drops(prog->map_fd[LOADER_MAP_DROPS], drops)) {
		log_line("cannot read the drop counters: %m");
		return EXIT_FAILURE;
	}
	print_drops(drops);
	return EXIT_SUCCESS;
}

/* Returns false, having printed nothing, unless the interface is served over the UDP link. */
static bool print_udp_link(const char *name, int ifindex)
{
	struct xroce_device_info device;
	struct rpc rpc;
	bool served;

	if (rpc_connect(&rpc))
		return false;
	served = interface_link(&rpc) == XROCE_LINK_UDP && interface_device(&rpc, ifindex, &device);
	rpc_close(&rpc);
	if (!served)
		return false;
	printf("interface: %s\nmode:      udp\ndaemon:    serving %.*s, port %s, path MTU %u\n",
	       name, (int)sizeof(device.name), device.name, device.active ? "active" : "down",
	       device.active_mtu);
	print_drops(device.drops);
	return true;
}

static int status_main(int argc, char **argv)
{
	struct xroce_device_info device;
	struct loader_program prog;
	char why[LOADER_WHY_LEN];
	int ifindex, err, status = interface_argument(argc, argv, 1, &ifindex);
	bool served;

	if (status || print_udp_link(argv[1], ifindex))
		return status;
	err = loader_adopt(&prog, ifindex, why);
	if (err && err != -EPERM) {
		log_line("%s", why);
		return EXIT_FAILURE;
	}
	printf("interface: %s\nmode:      %s\nprogram:   %u\n", argv[1],
	       loader_mode_name(prog.mode), prog.prog_id);
	served = print_daemon(ifindex, &device);
	if (!err) {
		status = print_maps(&prog);
	} else if (served) {
		print_drops(device.drops);
	} else {
		log_line("%s", why);
		status = EXIT_FAILURE;
	}
	loader_release(&prog);
	return status;
}

const struct subcommand status_command = {
	.name = "status",
	.arguments = "IFACE",
	.summary = "Show an interface's XDP program, maps, daemon and dropped frames",
	.help = "Only root sees the map ids, which are for `bpftool map dump id ID`.\n"
		"The exit status is 1 unless xroce's program is attached, or the UDP link serves IFACE.\n",
	.main = status_main,
};

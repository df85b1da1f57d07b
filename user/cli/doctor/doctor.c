// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce doctor: what stands between this machine and a working device. It changes nothing. */
#include "cli/doctor/doctor.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/interface.h"
#include "wire/gid.h"

static bool parse_address(const char *text, union xroce_gid *gid)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, gid->raw) == 1;
	*gid = gid_from_ipv4(ipv4.s_addr);
	return true;
}

/* Returns 0 or the exit status. */
static int parse_arguments(int argc, char **argv, int *ifindex, union xroce_gid *peer)
{
	static const struct option options[] = { { "peer", required_argument, NULL, 'p' }, {} };
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option != 'p')
			return usage_error(NULL);
		if (!parse_address(optarg, peer) || gid_is_multicast(peer) || gid_is_zero(peer))
			return usage_error("--peer needs a host's IP address, not '%s'", optarg);
	}
	return optind < argc || !gid_is_zero(peer) ? interface_argument(argc, argv, optind, ifindex)
						   : 0;
}

static int doctor_main(int argc, char **argv)
{
	union xroce_gid peer = { 0 };
	struct rpc rpc, *daemon;
	unsigned int problems;
	enum xroce_link link;
	int ifindex = 0, err = parse_arguments(argc, argv, &ifindex, &peer);

	if (err)
		return err;
	daemon = doctor_daemon(&rpc, ifindex ? argv[optind] : "IFACE") ? &rpc : NULL;
	link = doctor_host(daemon);
	if (ifindex)
		doctor_interface(argv[optind], ifindex, daemon, link);
	if (!gid_is_zero(&peer))
		doctor_peer(argv[optind], ifindex, daemon, &peer);
	if (daemon)
		rpc_close(daemon);

	problems = doctor_problems();
	printf("\n%u problem%s found.%s\n", problems, problems == 1 ? "" : "s",
	       ifindex ? "" : " `xroce doctor IFACE` checks an interface too.");
	return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct subcommand doctor_command = {
	.name = "doctor",
	.arguments = "[IFACE [--peer ADDRESS]]",
	.summary = "Check that this machine and an interface can run xroce",
	.help = "Each problem comes with its fix, and makes the exit status 1. Nothing is changed.\n"
		"\n"
		"  --peer ADDRESS  also probe the path to another host, through the running daemon\n",
	.main = doctor_main,
};

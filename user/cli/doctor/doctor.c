// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce doctor: what stands between this machine and a working device. It changes nothing. */
#include "cli/doctor/doctor.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/interface.h"

static int doctor_main(int argc, char **argv)
{
	struct rpc rpc, *daemon;
	unsigned int problems;
	enum xroce_link link;
	int ifindex = 0, err = argc > 1 ? interface_argument(argc, argv, 1, &ifindex) : 0;

	if (err)
		return err;
	err = rpc_connect(&rpc);
	daemon = err ? NULL : &rpc;
	if (err == -ECONNREFUSED)
		doctor_say(NOTE, "daemon", "none in this network namespace; start `xroced %s`",
			   ifindex ? argv[1] : "IFACE");
	else
		doctor_say(err ? PROBLEM : FINE, "daemon", "%s", err ? rpc.problem : "running");

	link = doctor_host(daemon);
	if (ifindex)
		doctor_interface(argv[1], ifindex, daemon, link);
	if (daemon)
		rpc_close(daemon);

	problems = doctor_problems();
	printf("\n%u problem%s found.%s\n", problems, problems == 1 ? "" : "s",
	       ifindex ? "" : " `xroce doctor IFACE` checks an interface too.");
	return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct subcommand doctor_command = {
	.name = "doctor",
	.arguments = "[IFACE]",
	.summary = "Check that this machine and an interface can run xroce",
	.help = "Each problem comes with its fix, and makes the exit status 1. Nothing is changed.\n",
	.main = doctor_main,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce detach: remove the XDP program from an interface. */
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/interface.h"
#include "loader/loader.h"

static int detach_main(int argc, char **argv)
{
	char why[LOADER_WHY_LEN];
	int ifindex, status = interface_argument(argc, argv, 1, &ifindex);

	if (status || !loader_detach(ifindex, why))
		return status;
	log_line("%s", why);
	return EXIT_FAILURE;
}

const struct subcommand detach_command = {
	.name = "detach",
	.arguments = "IFACE",
	.summary = "Remove the XDP program from an interface",
	.help = "This removes the program of any version of xroce, and no other program.\n"
		"One that xroced attached by itself goes when xroced ends.\n",
	.main = detach_main,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce attach: leave the XDP program on an interface, for a daemon to adopt. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/interface.h"
#include "loader/loader.h"

static int attach(const char *name, int ifindex, enum loader_mode mode)
{
	struct loader_program prog;
	char why[LOADER_WHY_LEN];
	int err = loader_attach(ifindex, mode, why);
	bool already = err == -EALREADY;

	if (!already && why[0])
		log_line("%s", why);
	if (err && !already)
		return EXIT_FAILURE;
	if (loader_adopt(&prog, ifindex, why)) {
		log_line("%s", why);
		return EXIT_FAILURE;
	}
	err = mode != LOADER_MODE_AUTO && mode != prog.mode;
	if (err)
		log_line("%s already has xroce's program, in %s mode; run `xroce detach %s` first",
			 name, loader_mode_name(prog.mode), name);
	else
		printf("%s: program %u %sattached in %s mode\n", name, prog.prog_id,
		       already ? "was already " : "", loader_mode_name(prog.mode));
	loader_release(&prog);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int attach_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "native", no_argument, NULL, LOADER_MODE_NATIVE },
		{ "generic", no_argument, NULL, LOADER_MODE_GENERIC },
		{},
	};
	enum loader_mode mode = LOADER_MODE_AUTO;
	int option, ifindex;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == '?')
			return usage_error(NULL);
		mode = option;
	}
	return interface_argument(argc, argv, optind, &ifindex)
		       ?: attach(argv[optind], ifindex, mode);
}

const struct subcommand attach_command = {
	.name = "attach",
	.arguments = "[--native | --generic] IFACE",
	.summary = "Attach the XDP program to an interface, as ip link would",
	.help = "The program passes every frame until xroced adopts it, and stays when xroced ends.\n"
		"It runs in the driver (native mode) if it can, else in the network stack (generic).\n"
		"On a veth, from Linux 6.6, generic mode is the faster and the default.\n\n"
		"  --native   fail rather than use generic mode\n"
		"  --generic  do not try native mode\n",
	.main = attach_main,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce run: start a program with the preload library. */
#include "cli/cli.h"
#include "cli/run/options.h"
#include "cli/run/private.h"
#include "cli/run/report.h"

static int parse(int argc, char **argv, struct run *run, bool *private)
{
	static const struct option options[] = {
		{ "private", no_argument, NULL, 'p' },
		SUPERVISOR_OPTIONS,
		{ 0 },
	};
	const char *needs_private = NULL;
	int option, index = 0;

	while ((option = getopt_long(argc, argv, "+", options, &index)) != -1) {
		if (option == 'p')
			*private = true;
		else if (run_take_option(run, option, options[index].name))
			needs_private = options[index].name;
		else
			return EXIT_USAGE;
	}
	if (needs_private && !*private)
		return usage_error("options such as --%s need --private", needs_private);
	if (optind == argc)
		return usage_error("no command to run");
	run->command = argv + optind;
	return 0;
}

static int run_main(int argc, char **argv)
{
	struct run run = { .command = NULL };
	struct rpc rpc;
	bool private = false;

	if (parse(argc, argv, &run, &private) || !run.command)
		return EXIT_USAGE;
	if (!run_locate_library(run.library))
		return EXIT_RUN_FAILED;
	if (private)
		return run_locate_daemon(run.daemon) && report_prepare(&run) ? run_private(&run)
									     : EXIT_RUN_FAILED;
	/* Only a warning: the command may launch on other hosts, or start a daemon itself. */
	if (cli_connect(&rpc))
		rpc_close(&rpc);
	run_exec(&run);
}

const struct subcommand run_command = {
	.name = "run",
	.arguments = "[--private [OPTION...]] -- COMMAND [ARGUMENT...]",
	.summary = "Run a verbs program, and its children, on xroce's devices",
	.help = "  --private              start a daemon for this command alone; it needs no privilege,\n"
		"                         and reaches only this host's addresses (GID 1 is 127.0.0.1)\n" SUPERVISOR_OPTIONS_HELP
		"\n"
		"With --private, whatever the command leaves running is ended along with the daemon.\n"
		"sudo discards LD_PRELOAD, so put it first: sudo xroce run -- COMMAND.\n\n"
		"The exit status is the command's; 125 if xroce fails, 126 if the command cannot be\n"
		"run, and 127 if it is not found.\n",
	.main = run_main,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce run: start a program with the preload library. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run/exec.h"
#include "cli/run/private.h"

static bool is_percentage(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	return end != text && !*end && value >= 0 && value <= 100;
}

static bool is_seed(const char *text)
{
	char *end;

	errno = 0;
	(void)strtoull(text, &end, 10);
	return *text >= '0' && *text <= '9' && !*end && !errno;
}

static int parse(int argc, char **argv, struct run *run, bool *private)
{
	static const struct option options[] = {
		{ "private", no_argument, NULL, 'p' },
		{ "loss", required_argument, NULL, 'l' },
		{ "seed", required_argument, NULL, 's' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "+", options, NULL)) != -1) {
		if (option == 'p')
			*private = true;
		else if (option == 'l')
			run->loss = optarg;
		else if (option == 's')
			run->seed = optarg;
		else
			return usage_error(NULL);
	}
	if ((run->loss || run->seed) && !*private)
		return usage_error("--loss and --seed need --private");
	if (run->loss && !is_percentage(run->loss))
		return usage_error("--loss takes a number from 0 to 100, not \"%s\"", run->loss);
	if (run->seed && !is_seed(run->seed))
		return usage_error("--seed takes a whole number, not \"%s\"", run->seed);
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
		return run_locate_daemon(run.daemon) ? run_private(&run) : EXIT_RUN_FAILED;
	/* Only a warning: the command may launch on other hosts, or start a daemon itself. */
	if (cli_connect(&rpc))
		rpc_close(&rpc);
	run_exec(&run);
}

const struct subcommand run_command = {
	.name = "run",
	.arguments = "[--private [--loss PERCENT] [--seed N]] -- COMMAND [ARGUMENT...]",
	.summary = "Run a verbs program, and its children, on xroce's devices",
	.help = "  --private       start a daemon for this command alone; it needs no privilege, and its\n"
		"                  xroce0 reaches only this host's addresses (GID 1 is 127.0.0.1)\n"
		"  --loss PERCENT  have the private daemon drop this share of the packets\n"
		"  --seed N        choose which ones\n\n"
		"With --private, whatever the command leaves running is ended along with the daemon.\n"
		"sudo discards LD_PRELOAD, so put it first: sudo xroce run -- COMMAND.\n\n"
		"The exit status is the command's; 125 if xroce fails, 126 if the command cannot be\n"
		"run, and 127 if it is not found.\n",
	.main = run_main,
};

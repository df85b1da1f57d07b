// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce run: start a program with the preload library. */
#include "cli/run/run.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

#define LIBRARY "libxroce-preload.so"

/* Look beside this program, as in the build directory, and then where installing puts the file. */
static bool locate(char path[PATH_MAX], const char *name, const char *installed)
{
	const char *const places[] = { ".", installed };
	char self[PATH_MAX], guess[2 * PATH_MAX];
	const char *dir;

	if (!realpath("/proc/self/exe", self)) {
		log_line("cannot find %s: /proc/self/exe: %m; is /proc mounted?", name);
		return false;
	}
	dir = dirname(self);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(guess, sizeof(guess), "%s/%s/%s", dir, places[i], name);
		if (realpath(guess, path))
			return true;
	}
	log_line("%s is in neither %s nor %s/%s; run `make` or reinstall", name, dir, dir,
		 installed);
	return false;
}

bool run_locate_library(char path[PATH_MAX])
{
	if (!locate(path, LIBRARY, "../lib/xroce"))
		return false;
	if (!strpbrk(path, " :"))
		return true;
	log_line("LD_PRELOAD cannot hold a path with a space or a colon; move %s", path);
	return false;
}

/* Add an item to a variable that holds a list with colons, unless it is there already. */
static int append_env(const char *name, const char *item)
{
	const char *old = getenv(name);
	char *both;
	int err;

	if (!old || !*old)
		return setenv(name, item, 1);
	if (strstr(old, item))
		return 0;
	if (asprintf(&both, "%s:%s", old, item) < 0)
		return -1;
	err = setenv(name, both, 1);
	free(both);
	return err;
}

void run_exec(const struct run *run)
{
	/* A program built with AddressSanitizer otherwise refuses to start behind any preload. */
	if (append_env("LD_PRELOAD", run->library) ||
	    append_env("ASAN_OPTIONS", "verify_asan_link_order=0")) {
		log_line("cannot set the environment: %m");
		_exit(EXIT_RUN_FAILED);
	}
	execvp(run->command[0], run->command);
	log_line("cannot run %s: %m", run->command[0]);
	_exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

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
		return locate(run.daemon, "xroced", "../sbin") ? run_private(&run)
							       : EXIT_RUN_FAILED;
	/* Only a warning: the command may launch on other hosts, or start a daemon itself. */
	if (cli_connect(&rpc))
		rpc_close(&rpc);
	run_exec(&run);
}

const struct command run_command = {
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

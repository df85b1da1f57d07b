// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct subcommand *current;

static void print_usage(FILE *out)
{
	fprintf(out, "Usage: xroce %s %s\n", current->name, current->arguments);
}

static int print_help(void)
{
	print_usage(stdout);
	printf("%s.\n", current->summary);
	if (current->help)
		printf("\n%s", current->help);
	return EXIT_SUCCESS;
}

int usage_error(const char *fmt, ...)
{
	char reason[256];
	va_list args;

	if (fmt) {
		va_start(args, fmt);
		vsnprintf(reason, sizeof(reason), fmt, args);
		va_end(args);
		log_line("%s", reason);
	}
	print_usage(stderr);
	return EXIT_USAGE;
}

bool cli_connect(struct rpc *rpc)
{
	if (!rpc_connect(rpc))
		return true;
	log_line("%s", rpc->problem);
	return false;
}

bool cli_is_help(const char *arg)
{
	return !strcmp(arg, "--help") || !strcmp(arg, "-h");
}

/* Only among the leading options: a later one may belong to a command that xroce is to run. */
static bool wants_help(char **argv)
{
	for (; *argv && **argv == '-' && strcmp(*argv, "--") != 0; argv++)
		if (cli_is_help(*argv))
			return true;
	return false;
}

int cli_run(const struct subcommand *subcommand, int argc, char **argv)
{
	static char name[32];

	current = subcommand;
	if (wants_help(argv + 1))
		return print_help();
	snprintf(name, sizeof(name), "xroce %s", current->name);
	argv[0] = name;
	return current->main(argc, argv);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

static const struct command *const commands[] = {
	&run_command, &attach_command, &detach_command,	 &status_command, &stats_command,
	&why_command, &trace_command,  &capture_command, &verify_command, &doctor_command,
};

static const struct command *current;

static void print_overview(FILE *out)
{
	fputs("Usage: xroce COMMAND [ARGUMENT...]\n"
	      "       xroce --help | --version\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n`xroce COMMAND --help` describes one.\n", out);
}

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
	if (current)
		print_usage(stderr);
	else
		print_overview(stderr);
	return EXIT_USAGE;
}

bool cli_connect(struct rpc *rpc)
{
	if (!rpc_connect(rpc))
		return true;
	log_line("%s", rpc->problem);
	return false;
}

static bool is_help(const char *arg)
{
	return !strcmp(arg, "--help") || !strcmp(arg, "-h");
}

/* Only among the leading options: a later one may belong to a command that xroce is to run. */
static bool wants_help(char **argv)
{
	for (; *argv && **argv == '-' && strcmp(*argv, "--") != 0; argv++)
		if (is_help(*argv))
			return true;
	return false;
}

static int dispatch(int argc, char **argv)
{
	static char name[32];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[0], commands[i]->name))
			current = commands[i];
	if (!current)
		return usage_error("no such command: %s", argv[0]);
	if (wants_help(argv + 1))
		return print_help();
	snprintf(name, sizeof(name), "xroce %s", current->name);
	argv[0] = name;
	return current->main(argc, argv);
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	if (argc < 2)
		return usage_error(NULL);
	if (is_help(argv[1]))
		print_overview(stdout);
	else if (!strcmp(argv[1], "--version"))
		puts("xroce " XROCE_VERSION);
	else
		status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout)) {
		log_line("cannot write the output: %m");
		return EXIT_FAILURE;
	}
	return status;
}

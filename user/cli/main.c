// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/descriptor.h"
#include "cli/cli.h"

static const struct subcommand *const commands[] = {
	&run_command,	  &lab_command,	   &attach_command, &detach_command,
	&status_command,  &stats_command,  &why_command,    &trace_command,
	&capture_command, &verify_command, &doctor_command, &fault_command,
};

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

static int overview_error(void)
{
	print_overview(stderr);
	return EXIT_USAGE;
}

static int dispatch(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[0], commands[i]->name))
			return cli_run(commands[i], argc, argv);
	log_line("no such command: %s", argv[0]);
	return overview_error();
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	reserve_standard_descriptors();
	/* For launchers that take the name of a program in place of ssh, and no arguments. */
	if (!strcmp(program_invocation_short_name, "xroce-ssh"))
		return cli_run(&lab_ssh_command, argc, argv);
	if (argc < 2)
		return overview_error();
	if (cli_is_help(argv[1]))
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

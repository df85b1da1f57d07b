// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/lab/exec.h"

#include <argz.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/quantity.h"
#include "cli/cli.h"
#include "cli/lab/enter.h"
#include "cli/lab/network.h"
#include "cli/run/exec.h"
#include "cli/run/hosts.h"
#include "cli/run/process.h"

/* The options of ssh that launchers and rsync pass. Only -n means anything here. */
#define SSH_OPTIONS "46AaCKknqTtvXxYF:i:l:o:p:"

struct request {
	const char *name;
	unsigned int host;
	bool no_input;
};

bool lab_check_name(const char **name)
{
	const char *inherited = getenv(LAB_ENV);

	if (!*name && inherited && *inherited)
		*name = inherited;
	if (!*name || lab_name_is_valid(*name))
		return true;
	usage_error(
		"a lab's name is 1 to %d letters, digits, dots, hyphens and underscores, not \"%s\"",
		LAB_NAME_MAX, *name);
	return false;
}

/* [USER@]hN or [USER@]192.0.2.N. Returns 0 if it is neither. */
static unsigned int parse_host(const char *text)
{
	const char *at = strrchr(text, '@');
	uint64_t host;

	text = at ? at + 1 : text;
	if (!strncmp(text, LAB_SUBNET, strlen(LAB_SUBNET)))
		text += strlen(LAB_SUBNET);
	else if (*text++ != 'h')
		return 0;
	return *text != '0' && parse_number(text, 1, MAX_HOSTS, &host) ? host : 0;
}

/* As for ssh, options may come before the host and after it. Stops at the command or at "--". */
static int parse(int argc, char **argv, struct request *request)
{
	static const struct option options[] = { { "name", required_argument, NULL, 'N' }, { 0 } };

	while (optind < argc && !(request->host && !strcmp(argv[optind], "--"))) {
		int option = getopt_long(argc, argv, "+" SSH_OPTIONS, options, NULL);

		if (option == '?')
			return usage_error(NULL);
		if (option == 'N')
			request->name = optarg;
		request->no_input |= option == 'n';
		if (option != -1)
			continue;
		if (request->host || optind == argc)
			break;
		request->host = parse_host(argv[optind++]);
		if (!request->host)
			return usage_error("a host is named like h2 or " LAB_SUBNET "2, not \"%s\"",
					   argv[optind - 1]);
	}
	if (!request->host)
		return usage_error("name a host, as in `xroce lab exec h2 -- ibv_devinfo`");
	return lab_check_name(&request->name) ? 0 : EXIT_USAGE;
}

/* The only lab, or else the default one. */
static bool choose_lab(struct lab_name *chosen)
{
	struct lab_name *names;
	int count = lab_find_all(&names);
	bool found = false;

	for (int i = 0; i < count && !found; i++) {
		*chosen = names[i];
		found = count == 1 || !strcmp(chosen->text, LAB_DEFAULT_NAME);
	}
	free(names);
	if (count == 0)
		log_line("you have no lab; start one with `xroce lab up N`");
	else if (count > 0 && !found)
		log_line("you have %d labs; choose one from `xroce lab list` with --name", count);
	return found;
}

/* As ssh does: the words are joined for a shell, and with none the shell is interactive. */
static char **shell_command(char **words)
{
	static char *command[4] = { "/bin/sh", "-c" };
	size_t len;

	if (!*words) {
		command[0] = getenv("SHELL") ?: command[0];
		command[1] = NULL;
		return command;
	}
	if (argz_create(words, &command[2], &len)) {
		log_line("out of memory");
		return NULL;
	}
	argz_stringify(command[2], len, ' ');
	return command;
}

int lab_exec_main(int argc, char **argv)
{
	struct request request = { .name = NULL };
	struct run run = { .command = NULL };
	struct lab_name chosen;
	bool is_literal;

	if (parse(argc, argv, &request))
		return EXIT_USAGE;
	is_literal = optind < argc && !strcmp(argv[optind], "--");
	if (is_literal && optind + 1 == argc)
		return usage_error("no command to run");
	run.command = is_literal ? argv + optind + 1 : shell_command(argv + optind);
	if (!run.command || !run_locate_library(run.library) ||
	    (!request.name && !choose_lab(&chosen)) ||
	    !lab_enter(request.name ?: chosen.text, request.host))
		return EXIT_RUN_FAILED;
	if (request.no_input)
		redirect_to_null(STDIN_FILENO);
	run_exec(&run);
}

const struct subcommand lab_ssh_command = {
	.name = "lab exec",
	.arguments = "[--name NAME] [SSH_OPTION...] HOST [[--] COMMAND [ARGUMENT...]]",
	.summary = "Run a command on a lab's host; xroce-ssh is another name for this",
	.main = lab_exec_main,
};

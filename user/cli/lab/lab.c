// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce lab: several hosts on this machine. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/quantity.h"
#include "cli/cli.h"
#include "cli/lab/exec.h"
#include "cli/lab/hosts.h"
#include "cli/lab/network.h"
#include "cli/lab/socket.h"
#include "cli/run/options.h"
#include "cli/run/report.h"
#include "cli/run/supervisor.h"

struct request {
	struct run run;
	const char *name;
	uint64_t host_count;
};

/* Options may come before the number of hosts and after it. Stops at the command. */
static int parse(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "name", required_argument, NULL, 'N' },
		SUPERVISOR_OPTIONS,
		{ 0 },
	};

	for (;;) {
		int index = 0, option = getopt_long(argc, argv, "+", options, &index);

		if (option == 'N') {
			request->name = optarg;
		} else if (option != -1) {
			if (!run_take_option(&request->run, option, options[index].name))
				return EXIT_USAGE;
		} else if (request->host_count) {
			request->run.command = argv + optind;
			return 0;
		} else if (optind == argc || !strcmp(argv[optind - 1], "--") ||
			   !parse_number(argv[optind++], 1, MAX_HOSTS, &request->host_count)) {
			return usage_error("give the number of hosts, from 1 to %d", MAX_HOSTS);
		}
	}
}

static int lab_run(int argc, char **argv)
{
	struct request request = { .name = NULL };
	struct run *run = &request.run;
	struct lab_name unique;
	struct lab lab;

	if (parse(argc, argv, &request) || (request.name && !lab_check_name(&request.name)))
		return EXIT_USAGE;
	if (!run->command || !*run->command)
		return usage_error("no command to run");
	if (!run_locate_library(run->library) || !run_locate_daemon(run->daemon) ||
	    !report_prepare(run))
		return EXIT_RUN_FAILED;
	/* Not the pid, which is not unique among containers that share a network namespace. */
	snprintf(unique.text, sizeof(unique.text), "run-%08x", arc4random());
	lab_init(&lab, request.name ?: unique.text, request.host_count);
	return supervise_command(run, &lab.hosts);
}

static int lab_up(int argc, char **argv)
{
	struct request request = { .name = NULL };
	struct run *run = &request.run;
	struct lab lab;

	if (parse(argc, argv, &request) || !lab_check_name(&request.name))
		return EXIT_USAGE;
	if (optind < argc)
		return usage_error("unexpected argument: %s", argv[optind]);
	if (run->report || run->quiet)
		return usage_error("--quiet and --report are for `xroce lab run`");
	lab_init(&lab, request.name ?: LAB_DEFAULT_NAME, request.host_count);
	return run_locate_daemon(run->daemon) && supervise_in_background(run, &lab.hosts)
		       ? EXIT_SUCCESS
		       : EXIT_FAILURE;
}

static int lab_list(int argc, char **argv)
{
	int count, status = EXIT_SUCCESS;
	struct lab_name *names;

	if (argc > 1)
		return usage_error("unexpected argument: %s", argv[1]);
	count = lab_find_all(&names);
	if (count > 0)
		printf("%-16s %5s  %s\n", "NAME", "HOSTS", "ADDRESSES");
	for (int i = 0; i < count; i++) {
		struct message_fds fds;
		struct lab_info info;

		if (!lab_query(names[i].text, 0, &info, &fds)) {
			status = EXIT_FAILURE;
			continue;
		}
		message_fds_close(&fds);
		printf("%-16s %5u  " LAB_SUBNET "1-%u\n", names[i].text, info.host_count,
		       info.host_count);
	}
	free(names);
	return count < 0 ? EXIT_FAILURE : status;
}

static int lab_down(int argc, char **argv)
{
	static const struct option options[] = { { "name", required_argument, NULL, 'N' }, { 0 } };
	struct pollfd supervisor = { .events = POLLIN };
	const char *name = NULL;
	struct message_fds fds;
	struct lab_info info;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option != 'N')
			return usage_error(NULL);
		name = optarg;
	}
	if (optind < argc)
		return usage_error("unexpected argument: %s; a lab is named with --name",
				   argv[optind]);
	if (!lab_check_name(&name))
		return EXIT_USAGE;
	if (!lab_query(name ?: LAB_DEFAULT_NAME, 0, &info, &fds))
		return EXIT_FAILURE;
	supervisor.fd = fds.count ? fds.fd[0] : -1;
	if (!pidfd_send_signal(supervisor.fd, SUPERVISOR_STOP, NULL, 0) &&
	    TEMP_FAILURE_RETRY(poll(&supervisor, 1, -1)) == 1)
		return EXIT_SUCCESS;
	log_line("cannot stop the lab's supervisor: %m");
	return EXIT_FAILURE;
}

static int lab_main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*main)(int argc, char **argv);
	} actions[] = {
		{ "run", lab_run },   { "exec", lab_exec_main }, { "up", lab_up },
		{ "list", lab_list }, { "down", lab_down },
	};

	if (argc < 2)
		return usage_error(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		struct subcommand action = lab_command;

		if (strcmp(argv[1], actions[i].name) != 0)
			continue;
		action.main = actions[i].main;
		return cli_run(&action, argc - 1, argv + 1);
	}
	return usage_error("no such action: %s", argv[1]);
}

const struct subcommand lab_command = {
	.name = "lab",
	.arguments = "run N [OPTION...] -- COMMAND [ARGUMENT...]\n"
		     "       xroce lab exec [--name NAME] HOST [[--] COMMAND [ARGUMENT...]]\n"
		     "       xroce lab up N [OPTION...]\n"
		     "       xroce lab list\n"
		     "       xroce lab down [--name NAME]",
	.summary = "Make several hosts on this machine, each with a device",
	.help = "The hosts are h1 to hN, at 192.0.2.1 upward, which is GID 1. No privilege is needed.\n\n"
		"  run   make a lab, run the command on h1, and remove the lab and whatever runs in it\n"
		"  exec  run a command on a host, given by name or address. Without -- it stands in for\n"
		"        ssh: a shell gets the words, joined. xroce-ssh is another name for it\n"
		"  up    make a lab that stays\n"
		"  list  show your labs\n"
		"  down  remove a lab and whatever runs in it\n\n"
		"  --name NAME          which lab; by default $XROCE_LAB, or else \"default\"\n" SUPERVISOR_OPTIONS_HELP
		"\nThe exit status of run and exec is the command's; 125 if xroce fails, 126 if the command\n"
		"cannot be run, and 127 if it is not found.\n",
	.main = lab_main,
};

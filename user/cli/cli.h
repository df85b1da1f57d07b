/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The xroce command: a file or folder for each subcommand, and a row in main.c's table. */
#ifndef XROCE_CLI_CLI_H
#define XROCE_CLI_CLI_H

#include <getopt.h>

#include "base/log.h"
#include "base/rpc.h"

#define EXIT_USAGE 2

struct subcommand {
	const char *name;
	const char *arguments; /* for the usage line */
	const char *summary;   /* one line, for the list of commands */
	const char *help;      /* the rest of `xroce NAME --help`; may be NULL */
	/* argv[0] is "xroce NAME", ready for getopt. Returns the exit status. */
	int (*main)(int argc, char **argv);
};

extern const struct subcommand run_command;
extern const struct subcommand lab_command;
extern const struct subcommand lab_ssh_command;
extern const struct subcommand attach_command;
extern const struct subcommand detach_command;
extern const struct subcommand status_command;
extern const struct subcommand stats_command;
extern const struct subcommand why_command;
extern const struct subcommand trace_command;
extern const struct subcommand capture_command;
extern const struct subcommand verify_command;
extern const struct subcommand doctor_command;
extern const struct subcommand fault_command;

bool cli_is_help(const char *arg);
/* Run a subcommand or print its help. argv[0] is its name. Returns the exit status. */
int cli_run(const struct subcommand *subcommand, int argc, char **argv);

/* Print the reason, unless it is NULL, and the current command's usage. Returns EXIT_USAGE. */
int usage_error(const char *fmt, ...) __printf(1, 2);

/* Connect to the daemon, or say why not. */
bool cli_connect(struct rpc *rpc);

#endif

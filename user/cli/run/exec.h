/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finding xroce's files, and starting a program with the preload library. */
#ifndef XROCE_CLI_RUN_EXEC_H
#define XROCE_CLI_RUN_EXEC_H

#include <limits.h>
#include <stdbool.h>

#include "base/fault_options.h"

/* As env(1) and the shell have them. */
#define EXIT_RUN_FAILED	    125
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND	    127

#define MAX_FAULT_OPTIONS (FAULT_OPTION_END - FAULT_OPTION_FIRST)

struct fault_argument {
	char option[24];
	const char *value; /* as it was typed; NULL if the option was not given */
};

struct run {
	char library[PATH_MAX];
	char daemon[PATH_MAX];
	char **command;

	/* The rest is for a command that has daemons of its own. */
	struct fault_argument faults[MAX_FAULT_OPTIONS];
	const char *report; /* a directory; may be NULL */
	bool quiet;
};

/* Find the preload library, or say why it cannot be used. */
bool run_locate_library(char path[PATH_MAX]);
/* Find xroced, or say where it is missing. */
bool run_locate_daemon(char path[PATH_MAX]);

/* Replace this process with the command, under the preload library. */
_Noreturn void run_exec(const struct run *run);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finding xroce's files, and starting a program with the preload library. */
#ifndef XROCE_CLI_RUN_EXEC_H
#define XROCE_CLI_RUN_EXEC_H

#include <limits.h>
#include <stdbool.h>

/* As env(1) and the shell have them. */
#define EXIT_RUN_FAILED	    125
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND	    127

struct run {
	char library[PATH_MAX];
	char daemon[PATH_MAX];
	const char *loss, *seed; /* for a private daemon; may be NULL */
	char **command;
};

/* Find the preload library, or say why it cannot be used. */
bool run_locate_library(char path[PATH_MAX]);
/* Find xroced, or say where it is missing. */
bool run_locate_daemon(char path[PATH_MAX]);

/* Replace this process with the command, under the preload library. */
_Noreturn void run_exec(const struct run *run);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Small steps in starting child processes. */
#ifndef XROCE_CLI_RUN_PROCESS_H
#define XROCE_CLI_RUN_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

/* As a shell reports it. */
int exit_status(int wait_status);
/* Fork a child that gets a signal when this process dies. Says why if it fails. */
pid_t fork_bound(int signo);
/* Unblock every signal, and give this one its default action. */
void restore_signal(int signo);
void redirect_to_null(int fd);
/* All of a file, whatever its offset. */
bool copy_file(int from, int to);

#endif

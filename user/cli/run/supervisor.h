/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Running a command beside daemons of its own, with nothing left behind. */
#ifndef XROCE_CLI_RUN_SUPERVISOR_H
#define XROCE_CLI_RUN_SUPERVISOR_H

#include <signal.h>

#include "base/util.h"
#include "cli/run/exec.h"
#include "cli/run/hosts.h"

/* Has the supervisor end everything, whatever the command does about signals. */
#define SUPERVISOR_STOP SIGRTMAX

/* Run the command on the first host, and return the exit status. */
int supervise_command(const struct run *run, struct hosts *hosts);
/* Start the hosts and return. Their supervisor stays in the background until it is signalled. */
bool supervise_in_background(const struct run *run, struct hosts *hosts);

/* The rest is for hosts->start(). */

/*
 * Fork a service: a process that must outlast the command. In the child, *ready is where to write a
 * byte once it serves, and it must then be closed. log is the child's standard error, or -1.
 */
pid_t service_fork(struct supervisor *supervisor, const char *name, int log, int *ready);
/* Wait until the services forked since the last call are ready, or say which is not. */
bool services_await(struct supervisor *supervisor);
/* Replace a service with xroced. It gets the fault options, and then these arguments. */
_Noreturn void service_exec_daemon(const struct supervisor *supervisor, int ready,
				   const char *const *arguments);

#endif

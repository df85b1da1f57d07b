/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The options for a command that has daemons of its own: under `run --private`, or in a lab. */
#ifndef XROCE_CLI_RUN_OPTIONS_H
#define XROCE_CLI_RUN_OPTIONS_H

#include "base/fault_options.h"
#include "cli/run/exec.h"

/* clang-format off */
#define SUPERVISOR_OPTIONS \
	{ "quiet", no_argument, NULL, 'q' }, \
	{ "report", required_argument, NULL, 'r' }, \
	FAULT_OPTIONS

#define SUPERVISOR_OPTIONS_HELP \
	"  --quiet                print neither the diagnosis after a failure nor the traffic\n" \
	"  --report DIR           save the counters, the diagnosis and the last events there\n" \
	FAULT_OPTIONS_HELP
/* clang-format on */

/* Take what getopt_long() has returned, and the option's name. A usage error if false. */
bool run_take_option(struct run *run, int option, const char *name);

#endif

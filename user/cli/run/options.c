// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/run/options.h"

#include <stdio.h>

#include "cli/cli.h"

static const char *take_fault(struct run *run, int option, const char *name)
{
	struct fault_argument *argument = &run->faults[option - FAULT_OPTION_FIRST];

	snprintf(argument->option, sizeof(argument->option), "--%s", name);
	argument->value = optarg;
	return fault_option_parse(&(struct xroce_fault){ 0 }, option, optarg);
}

bool run_take_option(struct run *run, int option, const char *name)
{
	const char *problem = NULL;

	if (option == 'q') {
		run->quiet = true;
	} else if (option == 'r') {
		run->report = optarg;
		problem = *optarg ? NULL : "--report needs a directory";
	} else if (option >= FAULT_OPTION_FIRST) {
		problem = take_fault(run, option, name);
	} else {
		usage_error(NULL);
		return false;
	}
	if (problem)
		usage_error("%s", problem);
	return !problem;
}

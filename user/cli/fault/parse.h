/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The command line of `xroce fault`. */
#ifndef XROCE_CLI_FAULT_PARSE_H
#define XROCE_CLI_FAULT_PARSE_H

#include <xroce/fault.h>

#include "base/util.h"

struct fault_request {
	enum {
		REQUEST_LIST,
		REQUEST_INJECT,
		REQUEST_CLEAR
	} action;
	uint32_t id; /* to clear, or 0 for all */
	struct xroce_fault fault;
};

/* Returns 0, or EXIT_USAGE after saying why. */
int fault_parse(int argc, char **argv, struct fault_request *request);

#endif

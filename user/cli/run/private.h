/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* xroce run --private. */
#ifndef XROCE_CLI_RUN_PRIVATE_H
#define XROCE_CLI_RUN_PRIVATE_H

#include "cli/run/exec.h"

/* Run the command beside a daemon of its own, and return the exit status. */
int run_private(const struct run *run);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* xroce lab exec. */
#ifndef XROCE_CLI_LAB_EXEC_H
#define XROCE_CLI_LAB_EXEC_H

#include <stdbool.h>

/* The lab that `up` makes and `down` ends, unless they are given a name. */
#define LAB_DEFAULT_NAME "default"

/* Check the value of --name or, if that is NULL, take the environment's. A usage error if false. */
bool lab_check_name(const char **name);
int lab_exec_main(int argc, char **argv);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The output of `xroce why`. */
#ifndef XROCE_CLI_WHY_PRINT_H
#define XROCE_CLI_WHY_PRINT_H

#include "cli/why/findings.h"

/* A paragraph for each, with its repeats folded in. */
void findings_print(const struct findings *findings);
/* One object, in which nothing is folded. */
void findings_print_json(const struct findings *findings, bool in_trouble);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The lines that `xroce doctor` prints. */
#ifndef XROCE_CLI_DOCTOR_FINDING_H
#define XROCE_CLI_DOCTOR_FINDING_H

#include "base/util.h"

enum finding {
	FINE,
	NOTE, /* xroce works, but could work better */
	PROBLEM,
};

/* Print one line. Anything but FINE ends with its fix. */
void doctor_say(enum finding finding, const char *subject, const char *fmt, ...) __printf(3, 4);
/* How many lines have reported a PROBLEM. */
unsigned int doctor_problems(void);

#endif

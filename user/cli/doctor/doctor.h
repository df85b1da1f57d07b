/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the parts of `xroce doctor` share. */
#ifndef XROCE_CLI_DOCTOR_DOCTOR_H
#define XROCE_CLI_DOCTOR_DOCTOR_H

#include "base/rpc.h"

/* AF_XDP frames of more than a page need this kernel. */
#define MULTI_BUFFER_KERNEL 6, 6

enum finding {
	FINE,
	NOTE, /* xroce works, but could work better */
	PROBLEM,
};

/* Print one line. Anything but FINE ends with its fix. */
void doctor_say(enum finding finding, const char *subject, const char *fmt, ...) __printf(3, 4);

/* daemon is NULL if none could be reached. */
void doctor_host(const struct rpc *daemon);
void doctor_interface(const char *name, int ifindex, const struct rpc *daemon);

#endif

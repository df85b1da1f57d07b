/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The process that makes a lab's hosts, keeps their namespaces and hands them out. */
#ifndef XROCE_CLI_LAB_SERVER_H
#define XROCE_CLI_LAB_SERVER_H

#include "cli/lab/socket.h"

/* In a service of the lab's supervisor. Returns only if it fails, and has then said why. */
void lab_serve(const char *name, struct lab_info info, int ready);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Words and numbers on their way from and to people. */
#ifndef XROCE_CLI_TEXT_H
#define XROCE_CLI_TEXT_H

#include "base/quantity.h"

struct name_text {
	char text[64];
};

/* A process's name as printable UTF-8. Any other byte becomes \xNN, and so does a backslash. */
struct name_text name_format(const char comm[16]);

/* Says what is wrong, as a usage error. */
bool parse_qpn(const char *text, uint32_t *qpn);

/* Say why the daemon refused a request about a QP, or about all if qpn is 0. */
void explain_refusal(int err, uint32_t qpn);

#endif

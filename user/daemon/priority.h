/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Verbs programs spin on their CQs, and a daemon that has to wait its turn behind them adds
 * milliseconds to every message.
 */
#ifndef XROCE_DAEMON_PRIORITY_H
#define XROCE_DAEMON_PRIORITY_H

#include <stdbool.h>

/* Get ahead of them as far as allowed; threads started later inherit it. */
void priority_raise(bool never_sleeps);

#endif

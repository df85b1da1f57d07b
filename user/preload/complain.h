/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the library tells the program's user. */
#ifndef XROCE_PRELOAD_COMPLAIN_H
#define XROCE_PRELOAD_COMPLAIN_H

#include "base/util.h"

/* One line on standard error, past the program's own buffering. It raises no signal. */
void complain(const char *fmt, ...) __printf(1, 2);

/* With the lock: name `ulimit -v`, once, if it leaves no room to map this much. */
void complain_if_no_room(size_t size);
/* The same, if the result of a call is -ENOMEM. Returns that result. */
int complain_if_enomem(int result);

#endif

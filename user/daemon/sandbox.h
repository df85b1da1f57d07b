/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The serving process sheds its privilege in two stages. Each logs why it failed. */
#ifndef XROCE_DAEMON_SANDBOX_H
#define XROCE_DAEMON_SANDBOX_H

#include <stdbool.h>

/* Before any thread starts: become the service's user, who is given dir, with no capabilities. */
bool sandbox_drop_privilege(int dir);

/* Once every thread has started: allow only the system calls that serving needs. */
bool sandbox_restrict_calls(bool with_process_vm);

#endif

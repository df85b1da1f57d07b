/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Telling a service manager how the daemon is, by the protocol of sd_notify(3). */
#ifndef XROCE_DAEMON_NOTIFY_H
#define XROCE_DAEMON_NOTIFY_H

/* state is an assignment such as "READY=1". Without NOTIFY_SOCKET, nothing happens. */
void notify_manager(const char *state);

#endif

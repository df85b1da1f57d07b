/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A client can make an innocent call sleep. It need only send a lingering TCP socket along any of
 * the sockets that it shares with us: whichever close() or recvmsg() drops the last reference then
 * waits for as long as the client likes. A signal ends such a wait, so one ticks while the control
 * thread is busy. Calls that have a reason to wait are restarted.
 */
#ifndef XROCE_DAEMON_WATCHDOG_H
#define XROCE_DAEMON_WATCHDOG_H

/* In the control thread, once it has started the others. Returns 0 or -errno. */
int watchdog_init(void);
/* Both are cheap when they change nothing. */
void watchdog_start(void);
void watchdog_stop(void);

#endif

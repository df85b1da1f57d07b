/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A client's connection, and serving its requests. A request that cannot be finished at once is put
 * aside and run again later, and so is the closing of what a departed client has left.
 */
#ifndef XROCE_DAEMON_SESSION_H
#define XROCE_DAEMON_SESSION_H

#include <stdbool.h>
#include <sys/types.h>

struct account;
struct daemon;
struct host;

/* Returns 0 or -errno. */
int sessions_init(struct daemon *daemon);
/* Begin to close them all. Each leaves daemon->sessions when it has finished. */
void sessions_close(struct daemon *daemon);
/* For struct host_ops. */
void sessions_retry(struct host *host);

/* refusal is the errno that HELLO will get, or 0. Takes over fd, unless it returns false. */
bool session_open(struct daemon *daemon, int fd, pid_t pid, struct account *account, int refusal);

#endif

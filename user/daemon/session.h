/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A client's connection, and serving its requests. A request that cannot be finished at once is put
 * aside and run again later, and so is the closing of what a departed client has left.
 */
#ifndef XROCE_DAEMON_SESSION_H
#define XROCE_DAEMON_SESSION_H

#include "base/loop.h"
#include "core/client.h"

struct sessions {
	struct host *host;
	struct loop *loop;
	int sysfs; /* the directory that HELLO gives */
	bool stopping;

	struct list all;
	/* Those whose request or closing returned COMMAND_WAITS, and COMMAND_CONTINUES. */
	struct list waiting, continuing;
	int retry_fd; /* an eventfd, for the former */
	struct watch retry_watch;
	struct timer continue_timer;
};

/* Returns 0 or -errno. */
int sessions_init(struct sessions *sessions, struct host *host, struct loop *loop, int sysfs);
/* Begin to close them all. Each leaves the list when it has finished. */
void sessions_close(struct sessions *sessions);
/* From any thread: run those that are waiting again. */
void sessions_retry(struct sessions *sessions);

/* refusal is the errno that HELLO will get, or 0. Takes over fd, unless it returns false. */
bool session_open(struct sessions *sessions, int fd, pid_t pid, struct account *account,
		  int refusal);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Accepting clients' connections: who may have one. */
#ifndef XROCE_DAEMON_LISTENER_H
#define XROCE_DAEMON_LISTENER_H

#include "daemon/options.h"
#include "daemon/session.h"

struct listener {
	int fd;
	const struct options *options;
	uid_t owner; /* who started the daemon */
	bool owner_is_ambiguous;
	bool is_trusted; /* by other users' libraries */
	struct sessions *sessions;

	struct list accounts;
	struct watch watch;
	struct timer timer;
};

/* The first four fields are set. Returns 0 or -errno. */
int listener_start(struct listener *listener);
void listener_stop(struct listener *listener);

#endif

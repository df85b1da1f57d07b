/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The serving process's control thread: starting up, its event loop, and shutting down. It owns
 * everything but the workers. It does its slow work while they run, and pauses one only for short
 * work on what that worker uses (core/worker.h).
 */
#ifndef XROCE_DAEMON_CONTROL_H
#define XROCE_DAEMON_CONTROL_H

#include "daemon/options.h"

/* What the serving process is born with. */
struct inheritance {
	int listener, supervisor, sysfs;
	int udp_port; /* see net/missed.h; or -1 */
};

/* Returns an exit status. */
int control_main(const struct options *options, const struct inheritance *fds);

#endif

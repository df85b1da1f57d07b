/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One thread's descriptors and timers. */
#ifndef XROCE_BASE_LOOP_H
#define XROCE_BASE_LOOP_H

#include "base/timer.h"

struct watch {
	void (*ready)(struct watch *watch);
};

struct loop {
	int epoll_fd;
	struct timers timers;
};

/* These return 0 or -errno. events are epoll's. */
int loop_open(struct loop *loop);
int loop_watch(struct loop *loop, int fd, uint32_t events, struct watch *watch);
int loop_change(struct loop *loop, int fd, uint32_t events, struct watch *watch);
void loop_unwatch(struct loop *loop, int fd);

/*
 * Wait for one watch, because handling it may free the next. It is NULL if a timer is due first.
 * Returns false after a signal.
 */
bool loop_wait(struct loop *loop, struct watch **ready);

#endif

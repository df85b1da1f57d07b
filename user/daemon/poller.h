/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A worker runs one lane in batches while there is work, and sleeps when there is none. */
#ifndef XROCE_DAEMON_POLLER_H
#define XROCE_DAEMON_POLLER_H

#include "core/worker.h"
#include "daemon/idle_policy.h"
#include "daemon/threads.h"
#include "daemon/transmit.h"
#include "link/mailbox.h"

/* The lane's lock covers all but the mailbox and the threads. */
struct worker {
	struct lane lane;
	struct daemon *daemon;
	struct threads threads;
	struct mailbox mailbox;
	struct sender sender;
	int timer_fd;
	uint64_t wakes_at;   /* when timer_fd is set to fire */
	bool blocked;	     /* a QP found no room to transmit */
	bool ring_full;	     /* and that was in a transmit ring */
	bool sending;	     /* it is counted in daemon->sending_workers */
	uint32_t held_back;  /* frames put in backlogs since those were last served */
	uint64_t multicasts; /* frames received for groups */
	struct pace pace;
};

static inline struct worker *worker_of_lane(struct lane *lane)
{
	return container_of(lane, struct worker, lane);
}

/* Add a worker, with its lane paused. Returns 0 or -errno. */
int worker_create(struct daemon *daemon);
/* After threads_stop(). */
void worker_free(struct worker *worker);

/* Entered and left with the lane's lock. Returns when the thread is interrupted or told to stop. */
void worker_run(struct worker *worker);
/* With the lane's lock, from another thread than the one in worker_run(): see host_ops.nudge. */
void worker_nudge(struct lane *lane);
/* Make a worker wake for a socket. Returns 0 or -errno. */
int worker_watch_socket(struct worker *worker, int fd);

#endif

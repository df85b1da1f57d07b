/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A poller runs one worker's passes while there is work, and sleeps when there is none. */
#ifndef XROCE_DAEMON_POLLER_H
#define XROCE_DAEMON_POLLER_H

#include "core/worker.h"
#include "daemon/idle_policy.h"
#include "daemon/inbox.h"
#include "daemon/options.h"
#include "daemon/threads.h"
#include "daemon/transmit.h"
#include "link/mailbox.h"

/* What the pollers share. */
struct datapath {
	const struct options *options;
	struct host *host;
	struct poller *pollers[HOST_MAX_WORKERS]; /* in the order of host->workers */
	uint32_t sending;			  /* how many have packets in flight */
	struct mailbox mads;			  /* for the control thread */
};

/* The worker's lock covers all but the mailbox and the threads. */
struct poller {
	struct worker worker;
	struct datapath *datapath;
	struct threads threads;
	struct mailbox mailbox;
	struct inbox *inbox; /* the active thread's */
	struct sender sender;
	int timer_fd;
	uint64_t wakes_at;   /* when timer_fd is set to fire */
	bool blocked;	     /* a QP found no room to transmit */
	bool ring_full;	     /* and that was in a transmit ring */
	bool sending;	     /* it is counted in datapath->sending */
	uint32_t held_back;  /* frames put in backlogs since those were last served */
	uint64_t multicasts; /* frames received for groups */
	uint64_t next_explanation[XROCE_DROP_REASONS]; /* of a drop */
	struct idle_policy idle;
};

static inline struct poller *poller_of(struct worker *worker)
{
	return container_of(worker, struct poller, worker);
}

/* Add one, with its worker paused and no threads yet. Returns 0 or -errno. */
int poller_create(struct datapath *datapath);
/* After threads_stop(). */
void poller_free(struct poller *poller);

/* With the worker's lock. Returns, still with it, if the thread is replaced or told to stop. */
void poller_run(struct poller *poller);
/* With the worker's lock, from another thread than the one in poller_run(): see host_ops.nudge. */
void poller_nudge(struct worker *worker);
/* Make it wake for a queue. Returns 0 or -errno. */
int poller_watch(struct poller *poller, int fd);

#endif

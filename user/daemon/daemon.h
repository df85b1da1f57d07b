/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The serving process: one control thread, and workers.
 *
 * There is one lock, `world`. A worker holds it for reading while it runs a batch; the control
 * thread holds it for writing while it does anything at all. So commands need no locks of their
 * own and may touch any worker's state, and workers read what is shared without any.
 */
#ifndef XROCE_DAEMON_DAEMON_H
#define XROCE_DAEMON_DAEMON_H

#include <pthread.h>

#include "daemon/observe.h"
#include "daemon/options.h"
#include "daemon/pace.h"
#include "net/mailbox.h"
#include "verbs/client.h"
#include "verbs/lane.h"

/* The most buffers that a worker takes from one ring or mailbox in a batch. */
#define RX_BUDGET 128

/* How often the maps and the counters in sysfs are brought up to date. */
#define PUBLISH_PERIOD (500 * MSEC)

struct daemon;

/* Something that the control thread waits for. */
struct watch {
	void (*ready)(struct daemon *daemon, struct watch *watch);
};

struct worker {
	struct lane lane;
	struct daemon *daemon;
	uint32_t index;
	pthread_t thread;
	struct mailbox mailbox;
	int timer_fd;
	uint64_t wakes_at;     /* when timer_fd is set to fire */
	uint32_t unsent_ports; /* a bit for each with frames that the kernel has not taken */
	bool blocked;	       /* a QP found no room to transmit */
	bool ring_full;	       /* and that was in a transmit ring */
	uint64_t tx_full;
	struct pace pace;
	uint64_t loss_state;
};

/* What the daemon adds to a port. */
struct device {
	struct port *port;
	int last_error;
	struct timer retry; /* of what failed, or has changed unannounced */
	uint64_t retry_delay;
	uint64_t strays;   /* frames past XDP, or from this host, that found no QP */
	uint64_t tx_drops; /* no link, no neighbour, no room, or too long */
	struct watch rejects_watch;
	struct ring_buffer *rejects;
	uint32_t rejects_budget;
	uint64_t explained_at[XROCE_DROP_REASONS];

	uint64_t link_downs;
	struct xroce_device_totals settled; /* all arrivals, and the rest for destroyed QPs */
	struct xroce_device_totals totals;
	bool totals_stale, has_files;
	uint64_t in_files[32]; /* what hw_counters_write() last wrote */
};

/* What the serving process is born with. */
struct inheritance {
	int listener, supervisor, sysfs;
};

struct daemon {
	const struct options *options;
	struct inheritance fds;
	uid_t owner; /* who started it */

	pthread_rwlock_t world;
	bool started, stopping;
	int epoll_fd;
	struct timers timers;
	struct net net;
	struct host host;
	struct device devices[XROCE_MAX_DEVICES];
	struct mailbox mads;
	struct worker *workers[HOST_MAX_LANES];
	uint32_t worker_count;

	struct list sessions, accounts;
	struct watch listener_watch;
	struct timer listener_timer, publish_timer;

	struct observer observer;
	bool totals_unwritten;
};

static inline bool daemon_captures(const struct daemon *daemon)
{
	return __builtin_expect(!list_empty(&daemon->observer.captures), false);
}

/* control.c */
int daemon_main(const struct options *options, const struct inheritance *fds);
/* Returns 0 or -errno. */
int daemon_watch(struct daemon *daemon, int fd, uint32_t events, struct watch *watch);
void daemon_unwatch(struct daemon *daemon, int fd);

/* worker.c */
int worker_start(struct daemon *daemon);
/* After daemon->stopping is set and the lock released. */
void worker_join(struct worker *worker);
void worker_free(struct worker *worker);
/* The control thread may have left a worker something to do, or an earlier timer. */
void worker_nudge(struct worker *worker);
/* Make a worker wake for a socket. Returns 0 or -errno. */
int worker_watch_socket(struct worker *worker, int fd);

/* datapath.c */
extern const struct engine_ops datapath_ops;
/* Deliver a batch of arrived frames, and return their number. */
uint32_t datapath_receive(struct worker *worker);
void datapath_kick(struct worker *worker);

/* device.c */
extern const struct net_ops device_net_ops;
void devices_init(struct daemon *daemon);
/* Give the XDP program its settings. Returns 0 or -errno. */
int device_configure(struct daemon *daemon, struct device *device);
/* Notice what netlink does not announce. Called without the lock: the kernel may make it wait. */
void devices_check(struct daemon *daemon);
void devices_close(struct daemon *daemon);

/* rejects.c: the XDP program's samples of the frames that it dropped */
int rejects_open(struct daemon *daemon, struct device *device);
void rejects_drain(struct device *device);
void rejects_close(struct daemon *daemon, struct device *device);
/* Log a dropped frame, and leave a remark on its QP if worker is NULL or the QP's owner. */
void rejects_explain(struct daemon *daemon, struct worker *worker, const struct port *port,
		     enum xroce_drop_reason reason, const uint8_t *data, uint32_t len);

/* session.c */
int sessions_listen(struct daemon *daemon);
void sessions_close(struct daemon *daemon);

/* report.c */
int report_devices(struct daemon *daemon, struct command *cmd);
void report_qp(const struct verbs_qp *qp, const struct client *asker, struct xroce_qp_info *info);
int report_qps(struct daemon *daemon, const struct client *client, uint32_t position,
	       struct command *cmd);

/* sysfs.c */
void sysfs_write_classes(int root);
void sysfs_write_device(int root, const struct port *port);
void sysfs_write_counter(int root, const struct port *port, const char *path, uint64_t value);
void sysfs_write_gids(int root, const struct port *port);

#endif

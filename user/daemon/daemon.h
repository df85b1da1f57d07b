/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The serving process: one control thread, and workers.
 *
 * The control thread owns everything but the workers' lanes. It does its slow work while the
 * workers run, and pauses a lane only for short work on what that worker uses (verbs/lane.h).
 */
#ifndef XROCE_DAEMON_DAEMON_H
#define XROCE_DAEMON_DAEMON_H

#include "core/client.h"
#include "core/worker.h"
#include "daemon/options.h"
#include "daemon/transmit.h"
#include "link/mailbox.h"
#include "observe/observer.h"

/* How often the maps and the counters in sysfs are brought up to date. */
#define PUBLISH_PERIOD (500 * MSEC)

struct daemon;
struct worker;

/* Something that the control thread waits for. */
struct watch {
	void (*ready)(struct daemon *daemon, struct watch *watch);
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
	struct xroce_device_totals totals;
	bool has_files;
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

	bool started, stopping;
	int epoll_fd;
	struct timers timers;
	struct net net;
	struct host host;
	struct device devices[XROCE_MAX_DEVICES];
	struct mailbox mads;
	struct worker *workers[HOST_MAX_LANES];
	uint32_t worker_count, sending_workers;
	struct sender mad_sender;

	struct list accounts;
	struct watch listener_watch;
	struct timer listener_timer;

	struct list sessions;
	/* Those whose command or closing returned COMMAND_WAITS, and COMMAND_CONTINUES. */
	struct list waiting, continuing;
	int retry_fd; /* an eventfd, for the former */
	struct watch retry_watch;
	struct timer continue_timer;

	struct observer observer;
	struct publisher publisher;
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

/* device.c */
extern const struct net_ops device_net_ops;
void devices_init(struct daemon *daemon);
/* Give the XDP program its settings. Returns 0 or -errno. */
int device_configure(struct daemon *daemon, struct device *device);
/* Notice what netlink does not announce. */
void devices_check(struct daemon *daemon);
void devices_close(struct daemon *daemon);

/* rejects.c: the XDP program's samples of the frames that it dropped */
int rejects_open(struct daemon *daemon, struct device *device);
void rejects_drain(struct device *device);
void rejects_close(struct daemon *daemon, struct device *device);
/* Log a dropped frame, and remark on its QP if that is in lane, whose lock the caller has. */
void rejects_explain(const struct lane *lane, const struct port *port,
		     enum xroce_drop_reason reason, const uint8_t *data, uint32_t len);

/* listener.c: returns 0 or -errno. */
int listener_start(struct daemon *daemon);
void listener_stop(struct daemon *daemon);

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

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What lets people see inside the daemon: totals, diagnoses, traces and captures. */
#ifndef XROCE_OBSERVE_OBSERVER_H
#define XROCE_OBSERVE_OBSERVER_H

#include "core/client.h"
#include "observe/refusals.h"
#include "transport/trace.h"

#define MAX_DEPARTED 64
#define MAX_FINISHED 16

/* A QP that was in trouble when it was destroyed. Programs exit before anyone can ask. */
struct departed {
	uid_t uid;
	uint64_t when;
	struct xroce_diagnosis diagnosis;
	struct trace trace;
};

/* Passes over all QPs, in slices, that bring the maps, the totals and sysfs up to date. */
struct publisher {
	struct timer timer;
	uint64_t begun, ended, wanted; /* counts of passes; a command waits for the last */
	uint64_t began_at;
	uint32_t worker, slot;
	bool stale;    /* a map has changed with no event on its QP; set by any thread */
	bool every_qp; /* in this pass, because of that */
};

struct port_observer {
	struct observer *observer;
	const struct port *port;

	struct xroce_device_totals totals;
	struct counter_file {
		const char *path; /* NULL until it is written */
		uint64_t value;
	} files[40]; /* as hw_counters_write() left them */

	struct ring_buffer *rejects;
	uint32_t rejects_budget;
	uint64_t explained_at[XROCE_DROP_REASONS];
};

struct observer {
	struct host *host;
	int sysfs;	   /* the directory that stands for /sys */
	uid_t capture_uid; /* a user who may capture besides root, or 0 */

	struct list tracers, captures; /* of struct tap */
	struct departed departed[MAX_DEPARTED];
	uint64_t departed_count;		/* ever */
	struct departed finished[MAX_FINISHED]; /* the same for healthy QPs, only for traces */
	uint64_t finished_count;
	struct refusals refusals;
	struct publisher publisher;
	struct port_observer ports[XROCE_MAX_DEVICES];
};

/* For one that is all zero. Sets host->observer. */
void observer_init(struct observer *observer, struct host *host, int sysfs, uid_t capture_uid);

#endif

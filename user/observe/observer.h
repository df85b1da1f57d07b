/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What lets people see inside the daemon: totals, diagnoses, traces and captures. */
#ifndef XROCE_OBSERVE_OBSERVER_H
#define XROCE_OBSERVE_OBSERVER_H

#include <pthread.h>
#include <xroce/observe.h>

#include "core/client.h"
#include "transport/trace.h"

#define MAX_DEPARTED 64

struct daemon;
struct device;
struct filter;
struct port;

/* A QP that was in trouble when it was destroyed. Programs exit before anyone can ask. */
struct departed {
	uid_t uid;
	uint64_t when;
	struct xroce_diagnosis diagnosis;
	struct trace trace;
};

struct observer {
	struct list tracers, captures; /* of struct tap */
	struct departed departed[MAX_DEPARTED];
	uint64_t departed_count; /* ever */
};

/* Passes over all QPs, in slices, that bring the maps, the totals and sysfs up to date. */
struct publisher {
	struct timer timer;
	uint64_t begun, ended, wanted; /* counts of passes; a command waits for the last */
	uint64_t began_at;
	uint32_t lane, slot;
	bool stale;    /* a map has changed with no event on its QP; set by any thread */
	bool every_qp; /* in this pass, because of that */
};

/* The daemon's end of a struct xroce_tap, and one of its reader's files. */
struct tap {
	struct file file;
	struct list node;
	int fd;
	struct xroce_tap *shared;
	pthread_mutex_t lock;
	bool for_root;		      /* the client was root when it opened the tap */
	uint64_t size, written, lost; /* the reader could change the shared copies */
	union {
		uint32_t qpn;	/* a tracer's choice, or 0 for all */
		int64_t unseen; /* a capture's: add the drop counters to get the drops it missed */
	};
};

static inline bool may_see(const struct client *asker, uid_t owner)
{
	return asker->is_root || asker->uid == owner;
}

/* tap.c */
/* Make a tap for a list, and add its file and descriptor to the reply. Returns 0 or -errno. */
int tap_open(struct tap **out, const struct list *taps, uint64_t size, const struct file_type *type,
	     struct client *client, struct command *cmd);
/* Workers read the lists, so the caller adds and removes a tap while they are paused. */
void tap_close(struct tap *tap);
/* From any thread. */
void tap_put(struct tap *tap, struct xroce_record *record, const void *tail);
void tap_lose(struct tap *tap, uint64_t records);

/* tracer.c */
int tracer_open(struct daemon *daemon, struct client *client, uint32_t qpn, struct command *cmd);
void tracer_qp_destroyed(struct daemon *daemon, const struct verbs_qp *qp);

/* capture.c */
int capture_open(struct daemon *daemon, struct client *client, struct command *cmd);
void capture_frame(struct daemon *daemon, const struct port *port, enum xroce_direction direction,
		   const uint8_t *data, uint32_t len);
void capture_drop(struct daemon *daemon, const struct port *port, enum xroce_drop_reason reason,
		  const uint8_t *data, uint32_t len, uint32_t wire_len);

/* diagnose.c: fills in health and text. A departing QP is excused its unpolled completions. */
void diagnose(const struct verbs_qp *qp, bool departing, struct xroce_diagnosis *out);

/* why.c */
void observer_init(struct daemon *daemon);
/* The nth oldest that is still kept, or NULL. */
const struct departed *departed_at(const struct observer *observer, uint32_t nth);
/* Exactly one of the two is set. Returns 0, -ENOENT, or -EACCES for another user's. */
int observer_find_qp(struct daemon *daemon, const struct client *asker, uint32_t qpn,
		     const struct verbs_qp **live, const struct departed **departed);
int why_qp(struct daemon *daemon, const struct client *asker, uint32_t qpn, struct command *cmd);
int why_list(struct daemon *daemon, const struct client *asker, uint32_t position,
	     struct command *cmd);

/* totals.c */
void publisher_start(struct daemon *daemon);
/* From any thread: XDP's counts of arrivals have been corrected. */
void totals_invalidate(struct daemon *daemon);
/* A port no longer has this filter, and the next one's counts will start from zero. */
void totals_leave_filter(struct daemon *daemon, const struct port *port,
			 const struct filter *filter);
void totals_qp_destroyed(struct daemon *daemon, struct verbs_qp *qp);
int totals_report(struct daemon *daemon, uint32_t size, struct command *cmd);

/* hw_counters.c */
void hw_counters_write(struct daemon *daemon);

#endif

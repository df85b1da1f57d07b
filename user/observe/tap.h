/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writing records for a reader that may be slow, stopped or hostile. */
#ifndef XROCE_OBSERVE_TAP_H
#define XROCE_OBSERVE_TAP_H

#include <pthread.h>

#include "core/client.h"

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

/* Make a tap for a list, and add its file and descriptor to the reply. Returns 0 or -errno. */
int tap_open(struct tap **out, const struct list *taps, uint64_t size, const struct file_type *type,
	     struct client *client, struct command *cmd);
/* Workers read the lists, so the caller adds and removes a tap while they are paused. */
void tap_close(struct tap *tap);
/* From any thread. */
void tap_put(struct tap *tap, struct xroce_record *record, const void *tail);
void tap_lose(struct tap *tap, uint64_t records);

#endif

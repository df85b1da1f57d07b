/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion queues and completion channels. */
#ifndef XROCE_UVERBS_CQ_H
#define XROCE_UVERBS_CQ_H

#include <xroce/verbs.h>

#include "uverbs/call.h"
#include "uverbs/object.h"
#include "uverbs/ring.h"

struct channel {
	struct file file;
	uint32_t refs; /* the file and each CQ */
	const struct port *port;
	struct event_queue events;
};

struct cq {
	struct object obj;
	struct context *ctx;
	struct ring ring;
	struct channel *channel;
	uint32_t comp_events;
	bool overrun;
	bool has_timestamps;
};

uverbs_handler uverbs_create_comp_channel, uverbs_create_cq, uverbs_ex_create_cq, uverbs_resize_cq,
	uverbs_destroy_cq, uverbs_enable_timestamps, uverbs_discard_completions;

/* For one that nothing refers to any more. */
void cq_destroy(struct context *ctx, struct object *obj);

/* Add a completion and notify if armed. Returns false if the CQ has overrun. */
bool cq_push(struct cq *cq, struct qp *qp, const struct ib_uverbs_wc *wc, bool solicited);
/* End the waits on a client's completion channels for a port that has been deleted. */
void channels_shut_down(struct client *client, const struct port *port);

#endif

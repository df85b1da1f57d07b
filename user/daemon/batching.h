/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finding out which peers batches reach. An older xroced in generic mode takes a batch for one bad
 * frame, and a NIC may number a batch's IPv4 ids in a way that breaks their ICRCs. So a peer gets
 * single packets until it has answered the second MAD of a batch, and is asked again every second
 * while it gets batches. No client's packet is ever the test.
 */
#ifndef XROCE_DAEMON_BATCHING_H
#define XROCE_DAEMON_BATCHING_H

#include "core/host.h"
#include "net/route.h"

/* Returns 0 or -errno. */
int batching_init(void);

/* If a probe is due, send it on the queue, addressed as the burst is. */
void batching_probe(struct route *route, struct link_queue *queue, const struct link_burst *burst,
		    uint64_t now);
/*
 * The same for a burst of several packets, which the caller owns; and clear may_batch unless the
 * peer takes batches.
 */
void batching_prepare(struct route *route, struct link_queue *queue, struct link_burst *burst,
		      uint64_t now);

/* On the control thread. Returns false if the MAD is neither a probe nor an answer. */
bool batching_receive(struct host *host, struct port *port, const struct frame *frame,
		      bool batched);

#endif

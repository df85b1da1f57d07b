/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What injected faults do to packets. With host->faults.on_packets 0, these do nothing. */
#ifndef XROCE_DAEMON_IMPAIR_H
#define XROCE_DAEMON_IMPAIR_H

#include "core/qp_table.h"
#include "daemon/delay_line.h"

/* Each sending thread has its own, so that a seed repeats its choices. */
struct impairer {
	struct host *host;
	uint32_t seed_offset;
	struct fault_stream {
		uint32_t id; /* of the fault in that slot, when this was last used */
		uint64_t random, last_due;
	} streams[XROCE_MAX_FAULTS];
	struct delay_line line;
};

/* Returns true if the packet has been dropped or held back. from is NULL for a MAD. */
bool impair_departure(struct impairer *impairer, struct qp_entry *from, const struct path *path,
		      const struct packet *pkt);
/* For a packet that is due. Returns true if a partition has begun meanwhile, and drops it. */
bool impair_held(struct host *host, const struct held_packet *held);
/* For a frame from another host. Returns true if it is to be dropped. to may be NULL. */
bool impair_arrival(struct host *host, const struct port *port, struct qp_entry *to,
		    const struct frame *frame);

#endif

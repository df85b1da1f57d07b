/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A packet on its way from a link to a QP. */
#ifndef XROCE_DAEMON_ARRIVAL_H
#define XROCE_DAEMON_ARRIVAL_H

#include "daemon/poller.h"

struct arrival {
	struct poller *poller;
	struct port *port;
	uint8_t flags; /* enum link_frame_flag */
	struct frame frame;
	int verdict;	    /* of parsing it */
	uint32_t followers; /* later packets of its batch that have been delivered with it */

	/* It is the current packet of a batch, or else a looped one. */
	struct batch *batch;
	const struct link_header *header;
};

/* Write it as a frame in XROCE_MAX_FRAME bytes at out, and return the length. */
static inline size_t arrival_frame(const struct arrival *in, uint8_t *out)
{
	return in->batch ? batch_segment(in->batch, out)
			 : frame_build(out, in->header, &in->frame.flow, &in->frame.packet);
}

#endif

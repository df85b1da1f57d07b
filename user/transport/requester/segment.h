/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Cutting requests into packets, and gathering their payload. */
#ifndef XROCE_TRANSPORT_REQUESTER_SEGMENT_H
#define XROCE_TRANSPORT_REQUESTER_SEGMENT_H

#include "transport/qp.h"

/*
 * A large READ goes as requests of this many packets, so that the window can govern it. A batch
 * ends with each request's response, so at small path MTUs they are long enough to fill one, unless
 * that would overrun a small receive ring. The choice must last for the connection.
 */
static inline uint32_t segment_read_packets(const struct qp *qp)
{
	return qp->attr.mtu * BURST_PACKETS <= BURST_BYTES &&
			       qp->config.engine->max_in_flight >= BURST_PACKETS
		       ? BURST_PACKETS
		       : BURST_PACKETS / 2;
}

/*
 * Make the packet at psn of request index, given that up to room packets will follow it in this
 * turn. Returns the PSNs that it uses, or 0 after failing the request.
 */
uint32_t segment_build(struct qp *qp, uint32_t index, uint64_t psn, uint32_t room,
		       struct packet *pkt);

#endif

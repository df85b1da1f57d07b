/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Permission to send requests on RC. Every limit on the requester is applied here. */
#ifndef XROCE_TRANSPORT_REQUESTER_PERMIT_H
#define XROCE_TRANSPORT_REQUESTER_PERMIT_H

#include "transport/turn.h"

enum permit {
	PERMIT_SEND,	/* up to the quota */
	PERMIT_BLOCKED, /* by one of its own limits; an ACK, a post or its timer reschedules it */
	PERMIT_QUEUE,	/* it must wait its turn for the peer's window or the engine's budget */
	PERMIT_PACED,	/* by DCQCN; its timer reschedules it */
};

/*
 * How much the QP may send in this turn, given room for that many packets on the link. queued says
 * that it has just waited after PERMIT_QUEUE. *quota is set with PERMIT_SEND.
 */
enum permit permit_turn(struct qp *qp, uint32_t room, bool queued, struct quota *quota);

/*
 * The part of permit_turn() that changes with each packet sent: the request that the next packet
 * may come from, or NULL.
 */
struct send_wqe *permit_packet(struct qp *qp);

/*
 * A probing QP neither waits for the shared limits nor counts against them. Otherwise many QPs to a
 * dead peer would time out one after another.
 */
static inline bool permit_is_exempt(const struct qp *qp)
{
	return qp->req.state == REQ_PROBING;
}

#endif

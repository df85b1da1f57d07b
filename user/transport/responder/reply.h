/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a responder sends: READ and atomic responses in PSN order, then one ACK or NAK; and CNPs. */
#ifndef XROCE_TRANSPORT_RESPONDER_REPLY_H
#define XROCE_TRANSPORT_RESPONDER_REPLY_H

#include "transport/responder/outcome.h"

/* Returns the number of packets sent. Check responder_has_failed() afterwards. */
uint32_t reply_turn(struct qp *qp, uint32_t room);
void reply_ack(struct qp *qp, uint32_t psn, bool may_wait);
void reply_nak(struct qp *qp, uint8_t syndrome, uint32_t psn);
void reply_fatal(struct qp *qp, enum outcome outcome, uint32_t psn);
/* A packet from the peer has reached a QP in ERR. */
void reply_repeat_fatal(struct qp *qp, const struct packet *pkt);
/* Queue the response to a READ or atomic request, from the request's PSN on. */
void reply_respond(struct qp *qp, struct read_resource *res, const struct packet *request);
/* A packet has arrived marked CE. */
void reply_note_congestion(struct qp *qp);
/* Send an ACK that was being held back. */
void reply_release(struct qp *qp);
/* The consumer is sending: an ACK that was held back for this goes with it. */
void reply_note_request(struct qp *qp);
void reply_expire(struct qp *qp);

static inline struct read_resource *resource_at(const struct qp *qp, uint32_t index)
{
	return &qp->resources[index & (qp->resource_slots - 1)];
}

/* The index of the oldest resource still kept. */
static inline uint32_t resource_oldest(const struct qp *qp)
{
	return qp->resp.resource_count - qp->resource_slots;
}

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How a QP asks the engine for a turn to send, and what it may spend in one. */
#ifndef XROCE_TRANSPORT_TURN_H
#define XROCE_TRANSPORT_TURN_H

#include "transport/qp.h"

static inline void requester_schedule(struct qp *qp)
{
	if (!list_linked(&qp->req.node))
		list_append(&qp->config.engine->requesters, &qp->req.node);
}

static inline void responder_schedule(struct qp *qp)
{
	if (!list_linked(&qp->resp.node))
		list_append(&qp->config.engine->responders, &qp->resp.node);
}

static inline void qp_wake_by(struct qp *qp, uint64_t deadline)
{
	timer_arm_by(&qp->config.engine->timers, &qp->timer, deadline);
}

/* Returns true if the QP's memory is suspended. Whatever it was to do waits for qp_unpark(). */
static inline bool qp_park(struct qp *qp)
{
	struct memory *mem = qp->config.mem;

	if (mem->suspended && !list_linked(&qp->parked))
		list_append(&mem->parked, &qp->parked);
	return mem->suspended;
}

/* What is left of a QP's turn. It ends when either runs out. */
struct quota {
	uint32_t packets, bytes;
};

static inline bool quota_is_spent(const struct quota *quota)
{
	return !quota->packets || !quota->bytes;
}

/* How many more packets the turn will hold, if all are of messages of this length. */
static inline uint32_t quota_room(const struct quota *quota, const struct qp *qp, uint32_t length)
{
	return min(quota->packets, DIV_ROUND_UP(quota->bytes, max(min(length, qp->attr.mtu), 1U)));
}

static inline void quota_spend(struct quota *quota, uint32_t packets, uint32_t bytes)
{
	quota->packets -= min(quota->packets, packets);
	quota->bytes -= min(quota->bytes, bytes);
}

/* What room and the rate allow one half now. If the rate allows nothing, the QP is woken later. */
struct quota qp_quota(struct qp *qp, enum half half, uint32_t room);
/* One packet by itself, outside a burst. */
void qp_transmit(struct qp *qp, const struct path *path, const struct packet *pkt);

/* The most bytes in this QP's turn. */
uint32_t qp_burst_bytes(const struct qp *qp);

/* A burst goes to the link in one call, on the QP's own path. End it with burst_transmit(). */
void burst_add(struct qp *qp, const struct packet *pkt);
void burst_transmit(struct qp *qp);
/*
 * Add up to count middle packets from psn on, as far as the bytes that follow the last packet's
 * have been read. That packet was a whole path MTU of one buffer. Returns how many.
 */
uint32_t burst_continue(struct qp *qp, uint8_t opcode, uint32_t psn, uint32_t count);

/* The MTU for dma_plan_add(). Packets to this very address get no headers, and so need no gaps. */
static inline uint32_t burst_spacing(const struct qp *qp)
{
	const struct flow *flow = &qp->attr.path.flow;

	return gid_equal(&flow->sgid, &flow->dgid) ? 0 : qp->attr.mtu;
}

/* A burst's payload must be in the dma's send_buf. These put it there, making room if need be. */
void burst_make_room(struct qp *qp, uint32_t len);
const uint8_t *burst_read(struct qp *qp, uint64_t addr, uint32_t len, const struct dma_plan *plan);
const uint8_t *burst_copy(struct qp *qp, const uint8_t *data, uint32_t len);

#endif

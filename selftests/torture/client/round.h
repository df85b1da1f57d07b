/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One side's progress through a plan. */
#ifndef XROCE_TORTURE_ROUND_H
#define XROCE_TORTURE_ROUND_H

#include "session.h"

#define ACCESS_REMOTE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
/* A wr_id is an index into the plan's requests, or with this bit into its receives. */
#define WR_ID_RECEIVE (UINT64_C(1) << 63)

struct region {
	uint64_t addr, rkey;
};

struct round {
	struct session *s;
	uint32_t side;
	struct plan plan;
	enum phase phase;
	struct ibv_mr *mr;
	struct region remote;
	struct recv_queue srq;

	uint32_t requests_left[PHASES], receives_left; /* that have not completed */
	uint32_t signalled_out, receives_out;	       /* and of those, the posted ones */
	uint32_t completions;
	bool *counter_seen; /* for each value that the peer's counter passes through */

	bool aborts;
	bool stopped; /* nothing more is posted, and completions may have errors */
};

/* Returns false if the round was aborted or the peer is gone. */
bool round_run(struct session *s, bool aborts);

/* Post as much as the queue has room for. */
void post_sends(struct round *r, struct conn *conn);
void post_receives(struct round *r, struct conn *conn);

void complete_send(struct round *r, const struct ibv_wc *wc);
void complete_receive(struct round *r, const struct ibv_wc *wc);
/* Stop the round if there is a reason for the error, or else fail. */
void complete_with_error(struct round *r, const struct ibv_wc *wc);

/* Check what the peer has done to the buffer, and that nothing else has changed. */
void verify_buffer(struct round *r, bool all_arrived);

static inline struct recv_queue *recv_queue_of(struct round *r, struct conn *conn)
{
	return r->s->srq ? &r->srq : &conn->rq;
}

static inline uint64_t counter_start(const struct round *r, uint32_t side)
{
	return pattern_word(r->plan.sides[side].pattern, COUNTER_OFFSET / ATOMIC_SIZE);
}

#endif

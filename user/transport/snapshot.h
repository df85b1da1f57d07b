/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The progress of a QP's two halves, for those who report on it. Times are the engine's. */
#ifndef XROCE_TRANSPORT_SNAPSHOT_H
#define XROCE_TRANSPORT_SNAPSHOT_H

#include "transport/qp.h"

struct qp_progress {
	/* The requester. */
	uint32_t sq_psn;	    /* the first that has never been sent */
	uint32_t sends_in_progress; /* fetched and not complete */
	bool sq_draining;
	bool awaits_ack;
	uint32_t unacked_psn;	/* the oldest, if awaits_ack */
	uint64_t unacked_since; /* when that was first sent, or became the oldest */
	uint8_t retries_left;
	bool retries_exceeded;
	bool peer_not_ready; /* what is unacknowledged was refused with an RNR NAK */

	/* The responder. */
	uint32_t rq_psn;	      /* the next that is expected */
	bool has_accepted;	      /* a request, since RTR */
	uint32_t unexpected_psn;      /* the latest that was not the expected one */
	uint64_t first_unexpected_at; /* 0 if there has been none */
	uint64_t rq_empty_since;      /* when a message first found no receive; 0 once one has */
};

struct qp_progress qp_progress(const struct qp *qp);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* DCQCN's reaction point: a rate limit that CNPs cut and that recovers with time and bytes. */
#ifndef XROCE_TRANSPORT_CONGESTION_DCQCN_H
#define XROCE_TRANSPORT_CONGESTION_DCQCN_H

#include "base/util.h"

/* The two senders in a QP, which share its rate. */
enum half {
	HALF_REQUESTER = 1 << 0,
	HALF_RESPONDER = 1 << 1,
};

/* All zero is unlimited. Rates are in bytes a second. */
struct dcqcn {
	uint64_t current, target;
	uint64_t next_send;
	uint32_t unserved; /* the halves that have had no turn since next_send last came */
	uint64_t last_cut, last_increase;
	uint32_t timer_stage, byte_stage; /* increases of each kind since the last cut */
	uint32_t stage_bytes;		  /* towards the next */
	uint32_t alpha;			  /* how congested the path is, out of 1 << 16 */

	/* There is no line rate to start from, so the first cut starts from the measured one. */
	uint64_t meter_start, meter_bytes, measured;
};

/* A CNP arrived. */
void dcqcn_cut(struct dcqcn *rate, uint64_t now);

/* How many bytes may go now. If none, try again at next_send. */
uint64_t dcqcn_allowance(struct dcqcn *rate, uint64_t now, enum half half);
void dcqcn_sent(struct dcqcn *rate, uint64_t now, uint32_t bytes);

#endif

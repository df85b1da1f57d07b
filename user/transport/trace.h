/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Each QP's recent history. It is always recorded, so it must stay a handful of stores. */
#ifndef XROCE_TRANSPORT_TRACE_H
#define XROCE_TRANSPORT_TRACE_H

#include "base/util.h"

#define TRACE_HISTORY 64

/* The comments give the meaning of code, a and b. */
enum trace_type {
	TRACE_STATE,	     /* the new state, the old state */
	TRACE_POST_SEND,     /* enum ibv_wr_opcode, length, wr_id */
	TRACE_TAKE_RECV,     /* -, SGEs, wr_id */
	TRACE_TX,	     /* opcode, PSN | TRACE_ACK_REQ, payload length | syndrome << 32 */
	TRACE_RX,	     /* the same */
	TRACE_COMPLETE_SEND, /* enum ibv_wc_status, length, wr_id */
	TRACE_COMPLETE_RECV, /* the same */
	TRACE_NOTIFY,	     /* -, the CQ's handle */
	TRACE_BIND,	     /* enum key_fault, the new key, length */
	TRACE_INVALIDATE,    /* enum key_fault, the key */
	TRACE_TIMEOUT,	     /* retries left, the oldest unacknowledged PSN */
	TRACE_CM,	     /* -, a detail or 0, the address of a string constant */
};

#define TRACE_ACK_REQ 0x80000000U

struct trace_event {
	uint64_t time;
	uint8_t type, code;
	uint32_t a;
	uint64_t b;
};

struct trace {
	uint64_t seen, count; /* events ever offered, and ever recorded */
	bool frozen;	      /* the QP has failed: keep what led up to that */
	struct trace_event events[TRACE_HISTORY];
};

#endif

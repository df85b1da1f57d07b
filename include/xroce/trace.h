/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The events in an XROCE_RECORD_EVENT (observe.h). The daemon and the CLI may be of different
 * releases, so new values go at the end of each enum, and no field changes its meaning.
 */
#ifndef XROCE_TRACE_H
#define XROCE_TRACE_H

/* The comments give the meaning of code, a and b. */
enum xroce_trace_type {
	XROCE_TRACE_STATE,	   /* the new state, the old state; the text is why the QP failed */
	XROCE_TRACE_POST_SEND,	   /* enum ibv_wr_opcode, length, wr_id */
	XROCE_TRACE_TAKE_RECV,	   /* -, SGEs, wr_id */
	XROCE_TRACE_TX,		   /* opcode, PSN and AckReq, payload length and AETH syndrome */
	XROCE_TRACE_RX,		   /* the same */
	XROCE_TRACE_COMPLETE_SEND, /* enum ibv_wc_status, length, wr_id */
	XROCE_TRACE_COMPLETE_RECV, /* the same */
	XROCE_TRACE_NOTIFY,	   /* -, the CQ's handle */
	XROCE_TRACE_BIND,	   /* enum xroce_key_fault, the new key, length */
	XROCE_TRACE_INVALIDATE,	   /* enum xroce_key_fault, the key */
	XROCE_TRACE_TIMEOUT,	   /* retries left, the oldest unacknowledged PSN */
	XROCE_TRACE_CM,	   /* enum xroce_trace_cm_detail, that detail or 0; text is the message */
	XROCE_TRACE_FAULT, /* enum xroce_fault_effect, the packet's PSN, the fault's id */
};

/* What an injected fault did. */
enum xroce_fault_effect {
	XROCE_EFFECT_DROP,
	XROCE_EFFECT_DELAY,
	XROCE_EFFECT_REORDER,
	XROCE_EFFECT_DUPLICATE,
	XROCE_EFFECT_CORRUPT,
	XROCE_EFFECT_ERROR, /* to no packet */
};

/* For a packet, a holds this flag above the PSN, and b holds the syndrome above the length. */
#define XROCE_TRACE_ACK_REQ	   0x80000000U
#define XROCE_TRACE_SYNDROME_SHIFT 32

/* What a is in an XROCE_TRACE_CM. */
enum xroce_trace_cm_detail {
	XROCE_TRACE_REJ_REASON,
	XROCE_TRACE_SIDR_STATUS,
};

/* Why a memory key was refused. */
enum xroce_key_fault {
	XROCE_KEY_OK,
	XROCE_KEY_UNKNOWN,
	XROCE_KEY_STALE,
	XROCE_KEY_NOT_BOUND,
	XROCE_KEY_INVALIDATED,
	XROCE_KEY_INVALIDATED_TWICE,
	XROCE_KEY_WRONG_PD,
	XROCE_KEY_WRONG_QP,
	XROCE_KEY_WRONG_TYPE,
	XROCE_KEY_STILL_BOUND,
	XROCE_KEY_NO_ACCESS,
	XROCE_KEY_OUT_OF_RANGE,
};

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The variables of the receiving half of a QP. */
#ifndef XROCE_TRANSPORT_RESPONDER_STATE_H
#define XROCE_TRANSPORT_RESPONDER_STATE_H

#include "transport/dma.h"
#include "transport/wqe.h"

/* A READ, atomic or FLUSH request, kept so that it can be answered again. */
struct read_resource {
	uint8_t opcode;
	bool answered; /* once, in full */
	bool first;    /* the next packet starts a response */
	uint32_t psn, packets, msn;
	/* What is left to send. */
	uint32_t next_psn, packets_left, bytes_left, rkey;
	union {
		uint64_t va;
		uint64_t original;
	};
};

struct responder {
	struct list node;
	uint64_t first_unexpected_at;
	uint64_t rq_empty_since; /* when a message first found no receive; 0 once one has */
	uint32_t expected_psn, msn;
	uint32_t unexpected_psn; /* the last one that was not expected */
	uint32_t furthest_psn;	 /* of those that have come since the last NAK */
	bool established;
	bool nak_sent;	       /* and so silent until expected_psn arrives, or the peer goes back */
	uint8_t sequence_naks; /* for expected_psn */

	/* The message in progress. */
	uint32_t kind; /* XROCE_IS_SEND, XROCE_IS_WRITE or 0 */
	uint32_t received;
	uint64_t va;
	uint32_t rkey, dma_len;
	bool has_wqe;
	struct dma_stream stream;

	/* One ACK or NAK waits behind any responses, which go out in PSN order. */
	bool reply_due, cnp_due;
	uint8_t reply_syndrome;
	uint32_t reply_psn, acked_psn;
	uint64_t reply_at; /* an ACK is held back until then */
	uint64_t last_message, last_cnp;
	int16_t pingpong; /* above 0: this QP tends to answer a message at once */
	int16_t penalty;  /* how far below 0 the latest ACK that waited in vain set that */

	uint32_t resource_count; /* ever used */
	uint32_t responses_due;

	/* A request was refused. The QP fails once the NAK has gone, and keeps it to repeat. */
	bool fatal_nak;
	enum ibv_wc_status recv_status;
};

/* The fatal NAK has been sent. The caller of the responder moves the QP to ERR. */
static inline bool responder_has_failed(const struct responder *resp)
{
	return resp->fatal_nak && !resp->reply_due;
}

/* The consumer's own receive is at fault, which fails a QP of any service. */
static inline bool responder_has_bad_receive(const struct responder *resp)
{
	return resp->recv_status == IBV_WC_LOC_PROT_ERR ||
	       resp->recv_status == IBV_WC_LOC_QP_OP_ERR;
}

#endif

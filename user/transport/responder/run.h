/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A run of short WRITEs follows an RC WRITE Only that qp_receive() has just executed. Each is like
 * the one before it, but has the next PSN and is for the next bytes, and none asks for an ACK. Of
 * the first one's checks, only that of the range has to be made again.
 */
#ifndef XROCE_TRANSPORT_RESPONDER_RUN_H
#define XROCE_TRANSPORT_RESPONDER_RUN_H

#include "transport/qp.h"

/* The longest run that can follow without waiting for the consumer's memory. */
static inline uint32_t run_room(const struct qp *qp, const struct packet *first)
{
	return first->opcode == XROCE_WRITE_ONLY
		       ? dma_repeat_room(qp_dma(qp), &qp->resp.stream, first->len)
		       : 0;
}

/* Each payload is stride bytes after the last. Returns false, having done nothing, if any fails. */
bool run_receive(struct qp *qp, const struct packet *first, uint32_t stride, uint32_t count);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The receive queue: one receive at a time is taken, filled and completed. */
#ifndef XROCE_TRANSPORT_RESPONDER_RECVQ_H
#define XROCE_TRANSPORT_RESPONDER_RECVQ_H

#include "transport/responder/outcome.h"

/* Take a receive, unless one is already taken. False if none is posted. */
bool rq_take(struct qp *qp);
/* Put bytes in the receive taken. On failure, resp.recv_status says how it is to complete. */
enum outcome rq_fill(struct qp *qp, uint32_t offset, const uint8_t *data, uint32_t len, bool last);
/* pkt is the message's last packet. */
void rq_complete(struct qp *qp, const struct packet *pkt, struct ib_uverbs_wc *wc);
void rq_fail(struct qp *qp);
void rq_flush(struct qp *qp);

#endif

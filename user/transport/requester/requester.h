/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A requester's turn to send. It may end in REQ_ERROR. */
#ifndef XROCE_TRANSPORT_REQUESTER_REQUESTER_H
#define XROCE_TRANSPORT_REQUESTER_REQUESTER_H

#include "transport/qp.h"

/* Both return the number of packets sent. */
uint32_t requester_turn(struct qp *qp, uint32_t room);
/* The turn of a QP that has been waiting for the budget, or for its peer's window. */
uint32_t requester_resume(struct qp *qp, uint32_t room);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sending on UC and UD, where a request is complete once its last packet has left. */
#ifndef XROCE_TRANSPORT_REQUESTER_UNRELIABLE_H
#define XROCE_TRANSPORT_REQUESTER_UNRELIABLE_H

#include "transport/qp.h"

/* Returns the number of packets sent. */
uint32_t unreliable_turn(struct qp *qp, uint32_t room);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Packets arriving on UD. */
#ifndef XROCE_TRANSPORT_RESPONDER_DATAGRAM_H
#define XROCE_TRANSPORT_RESPONDER_DATAGRAM_H

#include "transport/qp.h"

void datagram_receive(struct qp *qp, const struct frame *frame);

#endif

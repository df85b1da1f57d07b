/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests arriving on RC and UC: sequence, duplicates, and the order of packets in a message. */
#ifndef XROCE_TRANSPORT_RESPONDER_RESPONDER_H
#define XROCE_TRANSPORT_RESPONDER_RESPONDER_H

#include "transport/qp.h"

void responder_receive_rc(struct qp *qp, const struct packet *pkt);
void responder_receive_uc(struct qp *qp, const struct packet *pkt);

#endif

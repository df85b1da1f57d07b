/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What ACKs, NAKs, READ responses and atomic responses tell the requester. */
#ifndef XROCE_TRANSPORT_REQUESTER_COMPLETER_H
#define XROCE_TRANSPORT_REQUESTER_COMPLETER_H

#include "transport/qp.h"

/* May leave the requester in REQ_ERROR. */
void completer_receive(struct qp *qp, const struct packet *pkt);

#endif

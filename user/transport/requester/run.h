/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A run is a sequence of packets that differ from the one before them only in PSN, addresses, keys
 * and data. What was decided for that packet holds for them all, so they are added in one step.
 */
#ifndef XROCE_TRANSPORT_REQUESTER_RUN_H
#define XROCE_TRANSPORT_REQUESTER_RUN_H

#include "transport/turn.h"

/*
 * Add the run that follows pkt, a packet of wqe that asks for no ACK. Returns its length. It ends
 * one packet short of every limit, so none of its packets has to ask for an ACK either.
 */
uint32_t run_send(struct qp *qp, const struct send_wqe *wqe, const struct packet *pkt,
		  struct quota *quota);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* MADs between the connection manager and the network. */
#ifndef XROCE_UCMA_MAD_H
#define XROCE_UCMA_MAD_H

#include "ucma/state.h"

/* A MAD for QP 1 arrived on a port, with the right length and Q_Key. */
void ucma_receive(struct host *host, struct port *port, const struct flow *flow,
		  const uint8_t mad[XROCE_MAD_LEN]);
/* Send a MAD of no connection back along the flow that another came on. */
void ucma_answer(struct host *host, struct port *port, const struct flow *flow,
		 const uint8_t mad[XROCE_MAD_LEN]);

void ucma_on_send(struct cm *cm, struct cm_id *cm_id, const struct cm_path *path,
		  const struct cm_msg *msg);
void ucma_on_received(struct cm_id *cm_id, const struct cm_msg *msg);
void ucma_trace_received(struct ucma_id *id, uint32_t qpn, enum cm_kind kind, uint32_t detail);

#endif

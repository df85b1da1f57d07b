/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Connections: commands go down to the connection manager, and its events come up. */
#ifndef XROCE_UCMA_CONN_H
#define XROCE_UCMA_CONN_H

#include "ucma/state.h"

void *ucma_on_request(struct cm_id *listener, struct cm_id *cm_id, const struct cm_event *event);
void ucma_on_event(struct cm_id *cm_id, const struct cm_event *event);
int ucma_connect(struct ucma_call *call);
int ucma_accept(struct ucma_call *call);
int ucma_reject(struct ucma_call *call);
int ucma_disconnect(struct ucma_call *call);
int ucma_notify(struct ucma_call *call);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sending and retransmitting an id's messages, changing its state, and reporting its events. */
#ifndef XROCE_CM_SEND_H
#define XROCE_CM_SEND_H

#include "cm/cm.h"

/* Give the id a new transaction ID, for a REQ, a SIDR_REQ or a DREQ. */
void cm_start_transaction(struct cm_id *id);
struct cm_msg cm_message(const struct cm_id *id, enum cm_kind kind);
struct cm_msg cm_sidr_rep_message(const struct cm_id *id, enum cm_sidr_status status);
/* A REJ, or in CM_PS_UDP a SIDR_REP that rejects. */
struct cm_msg cm_rej_message(const struct cm_id *id, enum cm_reject_reason reason);

/* Send a message that needs no answer, and enter a state that waits for none. */
void cm_send(struct cm_id *id, const struct cm_msg *msg, enum cm_state state);
/* Send a message until it is answered. */
void cm_send_reliably(struct cm_id *id, const struct cm_msg *msg, enum cm_state state);
void cm_resend(struct cm_id *id);
void cm_send_dreq(struct cm_id *id);
/* Refuse, or abandon, a handshake. */
void cm_send_rej(struct cm_id *id, enum cm_reject_reason reason);

void cm_enter(struct cm_id *id, enum cm_state state);
/* The function of an id's timer. */
void cm_expire(struct timer *timer);
void cm_report(struct cm_id *id, enum cm_event_type type, int status);
void cm_deliver(struct cm_id *id, const struct cm_event *event);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A channel's queue of events. */
#ifndef XROCE_UCMA_EVENT_H
#define XROCE_UCMA_EVENT_H

#include "ucma/state.h"

/* Returns the event for the caller to complete, or NULL without memory. */
struct ucma_event *ucma_queue_event(struct ucma_id *id, enum cm_event_type type, int status);
/* For commands whose only effect may be an event: has the client left too many unread? */
bool ucma_events_pile_up(const struct ucma_id *id);
/* Take back an id's unread events: all of them, or those of one join. */
void ucma_withdraw_events(struct ucma_id *id, const struct ucma_join *join);
void ucma_move_id(struct ucma_id *id, struct ucma_channel *to);
int ucma_get_event(struct ucma_call *call);
int ucma_write_event(struct ucma_call *call);

#endif

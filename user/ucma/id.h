/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creating and destroying ids, and their options. */
#ifndef XROCE_UCMA_ID_H
#define XROCE_UCMA_ID_H

#include "ucma/state.h"

struct ucma_id *ucma_find_id(const struct ucma_channel *channel, uint32_t handle);
/* The caller sets cm. NULL without memory or quota. */
struct ucma_id *ucma_new_id(struct ucma_channel *channel);
/* Take back its unread events, and free the ids of the requests among them. */
void ucma_drop_events(struct ucma_id *id);
void ucma_free_id(struct ucma_id *id);
/* Give up the port, the connection and the route, and keep only the handle and its events. */
void ucma_retire_id(struct ucma_id *id);
int ucma_create_id(struct ucma_call *call);
int ucma_destroy_id(struct ucma_call *call);
int ucma_set_option(struct ucma_call *call);

#endif

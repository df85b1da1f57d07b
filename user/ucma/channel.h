/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Event channels. */
#ifndef XROCE_UCMA_CHANNEL_H
#define XROCE_UCMA_CHANNEL_H

#include "ucma/state.h"

/* XROCE_OPEN_CM. */
int ucma_open(struct client *client, struct command *cmd);
struct ucma_channel *ucma_find_channel(const struct client *client, uint32_t file);
int ucma_migrate_id(struct ucma_call *call);

#endif

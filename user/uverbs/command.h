/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Checking a uverbs command's framing, and finding its handler. */
#ifndef XROCE_UVERBS_COMMAND_H
#define XROCE_UVERBS_COMMAND_H

#include "core/client.h"

/* XROCE_UVERBS. */
int uverbs_command(struct client *client, uint32_t file, struct command *cmd);

#endif

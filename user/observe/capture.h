/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The daemon's side of `xroce capture`. */
#ifndef XROCE_OBSERVE_CAPTURE_H
#define XROCE_OBSERVE_CAPTURE_H

#include "observe/observer.h"

/* XROCE_OPEN_CAPTURE. */
int capture_open(struct observer *observer, struct client *client, struct command *cmd);

#endif

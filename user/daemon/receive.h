/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Frames from the links and the backlogs, to a worker's QPs. */
#ifndef XROCE_DAEMON_RECEIVE_H
#define XROCE_DAEMON_RECEIVE_H

#include "base/util.h"

struct poller;

/*
 * Each returns the number of packets, leaves no write pending, and stops early if interrupted.
 * *drained is set to whether the links and the inbox have nothing more.
 */
uint32_t receive_frames(struct poller *poller, bool *drained);
uint32_t receive_looped(struct poller *poller);
uint32_t receive_backlogs(struct poller *poller);

#endif

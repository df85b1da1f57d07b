/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Frames from the links and the backlogs, to a worker's QPs. */
#ifndef XROCE_DAEMON_RECEIVE_H
#define XROCE_DAEMON_RECEIVE_H

#include <stdint.h>

/* The most frames that a worker takes from one queue in a batch. */
#define RX_BUDGET 128

struct poller;

/* Both return the number of frames, leave no write pending, and stop early if interrupted. */
uint32_t receive_frames(struct poller *poller);
uint32_t receive_backlogs(struct poller *poller);

#endif

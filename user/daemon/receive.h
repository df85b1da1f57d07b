/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Frames from the sockets, the mailbox and the backlogs, to a worker's QPs. */
#ifndef XROCE_DAEMON_RECEIVE_H
#define XROCE_DAEMON_RECEIVE_H

#include <stdint.h>

/* The most frames that a worker takes from one socket or mailbox in a batch. */
#define RX_BUDGET 128

struct worker;

/* Both return the number of frames, leave no write pending, and stop early if interrupted. */
uint32_t receive_frames(struct worker *worker);
uint32_t receive_backlogs(struct worker *worker);

#endif

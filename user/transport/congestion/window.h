/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A congestion window, in packets: slow start, additive increase, multiplicative decrease. */
#ifndef XROCE_TRANSPORT_CONGESTION_WINDOW_H
#define XROCE_TRANSPORT_CONGESTION_WINDOW_H

#include "base/util.h"

struct window {
	uint32_t size, threshold, limit; /* in packets */
	uint32_t acked;			 /* towards the next increase */
};

void window_init(struct window *window, uint32_t size, uint32_t limit);
void window_acked(struct window *window, uint32_t packets);
void window_lost(struct window *window);
void window_timed_out(struct window *window);

#endif

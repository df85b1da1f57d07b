// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/congestion/window.h"

#define WINDOW_MIN 4U

void window_init(struct window *window, uint32_t size, uint32_t limit)
{
	*window = (struct window){ .size = size, .threshold = limit, .limit = limit };
}

/* Past the threshold it grows by one packet for each window that is acknowledged. */
void window_acked(struct window *window, uint32_t packets)
{
	if (window->size < window->threshold) {
		window->size = min(window->size + packets, window->threshold);
		return;
	}
	window->acked += packets;
	while (window->acked >= window->size) {
		window->acked -= window->size;
		window->size = min(window->size + 1, window->limit);
	}
}

void window_lost(struct window *window)
{
	window->size = window->threshold = max(window->size * 3 / 4, WINDOW_MIN);
	window->acked = 0;
}

void window_timed_out(struct window *window)
{
	window_lost(window);
	window->size = WINDOW_MIN;
}

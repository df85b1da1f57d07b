/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Showing frames to the captures that are running. From any thread. */
#ifndef XROCE_OBSERVE_CAPTURE_FRAME_H
#define XROCE_OBSERVE_CAPTURE_FRAME_H

#include "observe/observer.h"

static inline bool capture_is_on(const struct observer *observer)
{
	return __builtin_expect(!list_empty(&observer->captures), false);
}

void capture_frame(struct observer *observer, const struct port *port,
		   enum xroce_direction direction, const uint8_t *data, uint32_t len);
void capture_drop(struct observer *observer, const struct port *port, enum xroce_drop_reason reason,
		  const uint8_t *data, uint32_t len, uint32_t wire_len);

#endif

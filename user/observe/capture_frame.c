// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/capture_frame.h"

#include "observe/tap.h"

static void put(struct observer *observer, const struct port *port, uint8_t direction,
		uint8_t reason, const uint8_t *data, uint32_t len, uint32_t wire_len)
{
	struct xroce_record record;
	struct tap *tap;

	memset(&record, 0, sizeof(record)); /* padding too, as it leaves the daemon */
	record.kind = XROCE_RECORD_FRAME;
	record.len = len;
	record.time = clock_now();
	record.frame.device = port->index;
	record.frame.wire_len = wire_len;
	record.frame.direction = direction;
	record.frame.reason = reason;
	list_for_each(tap, &observer->captures, node) {
		tap_put(tap, &record, data);
		if (direction == XROCE_FRAME_DROPPED)
			__atomic_fetch_sub(&tap->unseen, 1, __ATOMIC_RELAXED);
	}
}

void capture_frame(struct observer *observer, const struct port *port,
		   enum xroce_direction direction, const uint8_t *data, uint32_t len)
{
	put(observer, port, direction, 0, data, len, len);
}

void capture_drop(struct observer *observer, const struct port *port, enum xroce_drop_reason reason,
		  const uint8_t *data, uint32_t len, uint32_t wire_len)
{
	put(observer, port, XROCE_FRAME_DROPPED, reason, data, len, wire_len);
}

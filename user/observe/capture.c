// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The daemon's side of `xroce capture`. */
#include <errno.h>

#include "daemon/daemon.h"

#define CAPTURE_TAP_SIZE (32 << 20)

static void put(struct daemon *daemon, const struct port *port, uint8_t direction, uint8_t reason,
		const uint8_t *data, uint32_t len, uint32_t wire_len)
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
	list_for_each(tap, &daemon->observer.captures, node) {
		tap_put(tap, &record, data);
		if (direction == XROCE_FRAME_DROPPED)
			__atomic_fetch_sub(&tap->unseen, 1, __ATOMIC_RELAXED);
	}
}

void capture_frame(struct daemon *daemon, const struct port *port, enum xroce_direction direction,
		   const uint8_t *data, uint32_t len)
{
	put(daemon, port, direction, 0, data, len, len);
}

void capture_drop(struct daemon *daemon, const struct port *port, enum xroce_drop_reason reason,
		  const uint8_t *data, uint32_t len, uint32_t wire_len)
{
	put(daemon, port, XROCE_FRAME_DROPPED, reason, data, len, wire_len);
}

/* XDP's ring may overflow too, which shows only as drops that were counted and never came. */
static int64_t count_drops(const struct daemon *daemon)
{
	__u64 drops[XROCE_DROP_REASONS];
	int64_t sum = 0;

	for (uint32_t i = 0; i < daemon->net.port_count; i++) {
		filter_read_drops(&daemon->net.ports[i].filter, drops);
		for (int reason = 0; reason < XROCE_DROP_REASONS; reason++)
			sum += drops[reason];
	}
	return sum;
}

static void configure_devices(struct daemon *daemon)
{
	for (uint32_t i = 0; i < daemon->net.port_count; i++)
		device_configure(daemon, &daemon->devices[i]);
}

static int capture_close(struct file *file)
{
	struct daemon *daemon = container_of(file->client->host, struct daemon, host);
	struct tap *tap = container_of(file, struct tap, file);
	int64_t drops = count_drops(daemon);

	for (uint32_t i = 0; i < daemon->net.port_count; i++)
		rejects_drain(&daemon->devices[i]);
	host_pause(&daemon->host);
	list_remove(&tap->node);
	host_resume(&daemon->host);
	tap_lose(tap, max(tap->unseen + drops, 0));
	tap_close(tap);
	configure_devices(daemon);
	return 0;
}

int capture_open(struct daemon *daemon, struct client *client, struct command *cmd)
{
	static const struct file_type type = { .close = capture_close };
	struct tap *tap;
	int err;

	if (!client->is_root &&
	    !(client->uid && daemon->options->private && client->uid == daemon->owner))
		return -EPERM;
	err = tap_open(&tap, &daemon->observer.captures, CAPTURE_TAP_SIZE, &type, client, cmd);
	if (err)
		return err;
	host_pause(&daemon->host);
	list_append(&daemon->observer.captures, &tap->node);
	configure_devices(daemon);
	tap->unseen = -count_drops(daemon);
	host_resume(&daemon->host);
	return 0;
}

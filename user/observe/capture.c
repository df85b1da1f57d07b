// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/capture.h"

#include <errno.h>

#include "base/log.h"
#include "observe/capture_frame.h"
#include "observe/rejects.h"
#include "observe/tap.h"

#define CAPTURE_TAP_SIZE (32 << 20)

/* XDP's ring may overflow too, which shows only as drops that were counted and never came. */
static int64_t count_drops(const struct observer *observer)
{
	__u64 drops[XROCE_DROP_REASONS];
	int64_t sum = 0;

	for (uint32_t i = 0; i < observer->host->net->port_count; i++) {
		port_read_drops(&observer->host->net->ports[i], drops);
		for (int reason = 0; reason < XROCE_DROP_REASONS; reason++)
			sum += drops[reason];
	}
	return sum;
}

static void configure_filters(struct observer *observer)
{
	struct host *host = observer->host;

	host->filter_config.report_all = capture_is_on(observer);
	for (uint32_t i = 0; i < host->net->port_count; i++)
		if (filter_configure(&host->net->ports[i].filter, &host->filter_config))
			log_limited("%s: cannot tell the XDP program about a capture",
				    host->net->ports[i].name);
}

static int capture_close(struct file *file)
{
	struct observer *observer = file->client->host->observer;
	struct tap *tap = container_of(file, struct tap, file);
	int64_t drops = count_drops(observer);

	for (uint32_t i = 0; i < observer->host->net->port_count; i++)
		rejects_drain(&observer->ports[i]);
	host_pause(observer->host);
	list_remove(&tap->node);
	host_resume(observer->host);
	tap_lose(tap, max(tap->unseen + drops, 0));
	tap_close(tap);
	configure_filters(observer);
	return 0;
}

int capture_open(struct observer *observer, struct client *client, struct command *cmd)
{
	static const struct file_type type = { .close = capture_close };
	struct tap *tap;
	int err;

	if (!client->is_root && !(client->uid && client->uid == observer->capture_uid))
		return -EPERM;
	err = tap_open(&tap, &observer->captures, CAPTURE_TAP_SIZE, &type, client, cmd);
	if (err)
		return err;
	host_pause(observer->host);
	list_append(&observer->captures, &tap->node);
	configure_filters(observer);
	tap->unseen = -count_drops(observer);
	host_resume(observer->host);
	return 0;
}

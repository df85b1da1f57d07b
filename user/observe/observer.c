// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/observer.h"

#include "observe/totals.h"
#include "observe/tracer.h"
#include "observe/why.h"

static void qp_leaving(struct host *host, struct qp_entry *entry)
{
	totals_qp_destroyed(host->observer, entry);
	tracer_qp_destroyed(host->observer, verbs_qp_of(entry));
	why_qp_destroyed(host->observer, verbs_qp_of(entry));
}

void observer_init(struct observer *observer, struct host *host, int sysfs, uid_t capture_uid)
{
	observer->host = host;
	observer->sysfs = sysfs;
	observer->capture_uid = capture_uid;
	list_init(&observer->tracers);
	list_init(&observer->captures);
	for (size_t i = 0; i < ARRAY_SIZE(observer->ports); i++)
		observer->ports[i] = (struct port_observer){ .observer = observer,
							     .port = &host->net->ports[i] };
	host->observer = observer;
	host->qp_leaving = qp_leaving;
	host->connection_failed = why_connection_failed;
}

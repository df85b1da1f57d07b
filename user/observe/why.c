// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The daemon's side of `xroce why`, and its memory of QPs that came to a bad end. */
#include <errno.h>
#include <stdio.h>

#include "daemon/daemon.h"
#include "uverbs/context.h"

/* Older departures are told of only to someone who asks for the QP by number. */
#define DEPARTED_LISTED (600 * SEC)

static struct daemon *daemon_of(struct host *host)
{
	return container_of(host, struct daemon, host);
}

static void examine(const struct verbs_qp *qp, bool departing, struct xroce_diagnosis *out)
{
	memset(out, 0, sizeof(*out));
	report_qp(qp, context_client(qp->ctx), &out->qp);
	diagnose(qp, departing, out);
}

static struct departed *remember(struct daemon *daemon, const struct client *owner)
{
	struct observer *observer = &daemon->observer;
	struct departed *gone = &observer->departed[observer->departed_count++ % MAX_DEPARTED];

	memset(gone, 0, sizeof(*gone));
	gone->uid = owner->uid;
	gone->when = daemon->host.now;
	return gone;
}

static void qp_leaving(struct host *host, struct verbs_qp *qp)
{
	struct daemon *daemon = daemon_of(host);
	struct xroce_diagnosis diagnosis;
	struct departed *gone;

	totals_qp_destroyed(daemon, qp);
	tracer_qp_destroyed(daemon, qp);
	examine(qp, true, &diagnosis);
	if (diagnosis.health == XROCE_HEALTHY)
		return;
	gone = remember(daemon, context_client(qp->ctx));
	gone->diagnosis = diagnosis;
	gone->trace = qp->qp.trace;
}

static void connection_failed(const struct client *client, const char *why)
{
	struct xroce_diagnosis *diagnosis = &remember(daemon_of(client->host), client)->diagnosis;

	diagnosis->health = XROCE_FAILED;
	diagnosis->qp.proto.pid = client->pid;
	memcpy(diagnosis->qp.comm, client->comm, sizeof(client->comm));
	snprintf(diagnosis->text, sizeof(diagnosis->text), "%s", why);
}

void observer_init(struct daemon *daemon)
{
	list_init(&daemon->observer.tracers);
	list_init(&daemon->observer.captures);
	daemon->host.qp_leaving = qp_leaving;
	daemon->host.connection_failed = connection_failed;
}

const struct departed *departed_at(const struct observer *observer, uint32_t nth)
{
	uint64_t kept = min(observer->departed_count, (uint64_t)MAX_DEPARTED);

	return nth < kept
		       ? &observer->departed[(observer->departed_count - kept + nth) % MAX_DEPARTED]
		       : NULL;
}

int observer_find_qp(struct daemon *daemon, const struct client *asker, uint32_t qpn,
		     const struct verbs_qp **live, const struct departed **departed)
{
	const struct departed *gone;

	*departed = NULL;
	*live = host_find_qp(&daemon->host, qpn);
	if (*live)
		return may_see(asker, context_client((*live)->ctx)->uid) ? 0 : -EACCES;
	for (uint32_t i = 0; qpn && (gone = departed_at(&daemon->observer, i)); i++)
		if (gone->diagnosis.qp.proto.qpn == qpn && may_see(asker, gone->uid))
			*departed = gone;
	return *departed ? 0 : -ENOENT;
}

static void recall(const struct daemon *daemon, const struct departed *gone,
		   struct xroce_diagnosis *out)
{
	*out = gone->diagnosis;
	out->departed = true;
	out->age = daemon->host.now - gone->when;
}

int why_qp(struct daemon *daemon, const struct client *asker, uint32_t qpn, struct command *cmd)
{
	const struct departed *departed;
	const struct verbs_qp *live;
	int err = observer_find_qp(daemon, asker, qpn, &live, &departed);

	if (err)
		return err;
	if (live) {
		lane_pause(live->ctx->lane);
		examine(live, false, cmd->reply);
		lane_resume(live->ctx->lane);
	} else {
		recall(daemon, departed, cmd->reply);
	}
	cmd->reply_len = sizeof(struct xroce_diagnosis);
	return 0;
}

/* Positions run through the departed and then the slots of the living. False if none is there. */
static bool diagnose_at(const struct daemon *daemon, const struct client *asker, uint32_t position,
			struct xroce_diagnosis *out)
{
	const struct departed *gone = departed_at(&daemon->observer, position);
	const struct verbs_qp *qp =
		position < MAX_DEPARTED ? NULL : daemon->host.qps[position - MAX_DEPARTED];

	if (gone && may_see(asker, gone->uid) && daemon->host.now - gone->when < DEPARTED_LISTED)
		recall(daemon, gone, out);
	else if (qp && may_see(asker, context_client(qp->ctx)->uid))
		examine(qp, false, out);
	else
		return false;
	return true;
}

int why_list(struct daemon *daemon, const struct client *asker, uint32_t position,
	     struct command *cmd)
{
	const uint32_t end = MAX_DEPARTED + XROCE_MAX_DEVICE_QPS;
	struct xroce_diagnosis *list = cmd->reply;
	size_t room = (XROCE_MAX_REPLY - sizeof(struct xroce_reply)) / sizeof(*list), count = 0;
	bool slice_over = false;

	host_pause(&daemon->host);
	for (; position < end && count < room && !slice_over; position++) {
		if (!diagnose_at(daemon, asker, position, &list[count]))
			continue;
		count += list[count].health != XROCE_HEALTHY;
		slice_over = host_slice_is_over(&daemon->host);
	}
	host_resume(&daemon->host);
	cmd->value = position < end ? position : 0;
	cmd->reply_len = count * sizeof(*list);
	return 0;
}

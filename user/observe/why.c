// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/why.h"

#include <stdio.h>

#include "observe/departed.h"
#include "observe/diagnose.h"
#include "observe/report.h"

static void examine(const struct verbs_qp *qp, bool departing, struct xroce_diagnosis *out)
{
	memset(out, 0, sizeof(*out));
	report_qp(qp, qp->entry.client, &out->qp);
	diagnose(qp, departing, out);
}

void why_qp_destroyed(struct observer *observer, const struct verbs_qp *qp)
{
	struct xroce_diagnosis diagnosis;
	struct departed *gone;

	/* A program that was killed did not give its QPs up, so what it hung on still counts. */
	examine(qp, !qp->entry.client->abandoned_at, &diagnosis);
	gone = departed_add(observer, qp->entry.client, diagnosis.health);
	gone->diagnosis = diagnosis;
	gone->trace = qp->qp.trace;
}

void why_connection_failed(const struct client *client, const char *why)
{
	struct xroce_diagnosis *diagnosis =
		&departed_add(client->host->observer, client, XROCE_FAILED)->diagnosis;

	diagnosis->health = XROCE_FAILED;
	diagnosis->qp.proto.pid = client->pid;
	memcpy(diagnosis->qp.comm, client->comm, sizeof(client->comm));
	snprintf(diagnosis->text, sizeof(diagnosis->text), "%s", why);
}

static void recall(const struct observer *observer, const struct departed *gone,
		   struct xroce_diagnosis *out)
{
	*out = gone->diagnosis;
	out->departed = true;
	out->age = observer->host->now - gone->when;
}

int why_qp(struct observer *observer, const struct client *asker, uint32_t qpn, struct command *cmd)
{
	const struct departed *departed;
	const struct verbs_qp *live;
	int err = departed_or_live(observer, asker, qpn, &live, &departed);

	if (err)
		return err;
	if (live) {
		worker_pause(live->ctx->worker);
		examine(live, false, cmd->reply);
		worker_resume(live->ctx->worker);
	} else {
		recall(observer, departed, cmd->reply);
	}
	cmd->reply_len = sizeof(struct xroce_diagnosis);
	return 0;
}

/* Positions run through the departed and then the slots of the living. False if none is there. */
static bool diagnose_at(const struct observer *observer, const struct client *asker,
			uint32_t position, uint64_t max_age, struct xroce_diagnosis *out)
{
	const struct departed *gone = departed_at(observer, position);
	const struct verbs_qp *qp =
		position < MAX_DEPARTED ? NULL
					: verbs_qp_of(observer->host->qps[position - MAX_DEPARTED]);

	if (gone && client_may_see(asker, gone->uid) && observer->host->now - gone->when < max_age)
		recall(observer, gone, out);
	else if (qp && client_may_see(asker, qp->entry.client->uid))
		examine(qp, false, out);
	else
		return false;
	return true;
}

int why_list(struct observer *observer, const struct client *asker, uint32_t position,
	     struct command *cmd)
{
	const uint32_t end = MAX_DEPARTED + XROCE_MAX_DEVICE_QPS;
	struct xroce_diagnosis *list = cmd->reply;
	size_t room = (XROCE_MAX_REPLY - sizeof(struct xroce_reply)) / sizeof(*list), count = 0;
	uint64_t max_age = cmd->len >= sizeof(__u64) ? *(const __u64 *)cmd->body : XROCE_RECENT;
	bool slice_over = false;

	host_pause(observer->host);
	for (; position < end && count < room && !slice_over; position++) {
		if (!diagnose_at(observer, asker, position, max_age, &list[count]))
			continue;
		count += list[count].health != XROCE_HEALTHY;
		slice_over = host_slice_is_over(observer->host);
	}
	host_resume(observer->host);
	cmd->value = position < end ? position : 0;
	cmd->reply_len = count * sizeof(*list);
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/refusals.h"

#include <stdio.h>

_Static_assert(MAX_REFUSALS * sizeof(struct xroce_refusal) <=
		       XROCE_MAX_REPLY - sizeof(struct xroce_reply),
	       "one reply has them all");

static struct refusal *find_place(struct refusals *refusals, const struct client *client,
				  const char *verb, uint32_t error)
{
	struct refusal *oldest = refusals->all;

	for (struct refusal *old = refusals->all; old < refusals->all + MAX_REFUSALS; old++) {
		if (old->uid == client->uid && old->told.pid == (uint32_t)client->pid &&
		    old->told.error == error && !strcmp(old->told.verb, verb))
			return old;
		if (old->when < oldest->when)
			oldest = old;
	}
	*oldest = (struct refusal){ .uid = client->uid,
				    .told = { .pid = client->pid, .error = error } };
	memcpy(oldest->told.comm, client->comm, sizeof(client->comm));
	snprintf(oldest->told.verb, sizeof(oldest->told.verb), "%s", verb);
	return oldest;
}

void refusals_add(struct refusals *refusals, const struct client *client, const char *verb,
		  int error)
{
	struct refusal *refusal = find_place(refusals, client, verb, error);

	refusal->when = client->host->now;
	refusal->told.count++;
	snprintf(refusal->told.cause, sizeof(refusal->told.cause), "%s", client->cause);
}

int refusals_list(const struct refusals *refusals, const struct client *asker, struct command *cmd)
{
	struct xroce_refusal *out = cmd->reply;

	for (const struct refusal *old = refusals->all; old < refusals->all + MAX_REFUSALS; old++) {
		if (!old->told.count || !client_may_see(asker, old->uid))
			continue;
		*out = old->told;
		out++->age = asker->host->now - old->when;
	}
	cmd->reply_len = (char *)out - (char *)cmd->reply;
	return 0;
}

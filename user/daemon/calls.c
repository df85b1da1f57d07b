// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/calls.h"

static bool covers_call(const struct fault *fault, const char *verb)
{
	return fault->spec.kind == XROCE_FAULT_CALL && !strcmp(fault->spec.verb, verb);
}

int calls_begin(struct client *client, const char *verb, struct command *cmd)
{
	struct host *host = client->host;
	struct fault *fault;
	int err = 0;

	if (cmd->is_counted)
		return 0;
	cmd->is_counted = true;
	faults_for_each(fault, &host->faults, host->faults.in_force) {
		if (!covers_call(fault, verb) || ++fault->calls < fault->spec.nth)
			continue;
		fault_hit(host, fault, NULL, XROCE_EFFECT_ERROR, 0);
		client_explain(client, "injected fault %u", fault->id);
		err = -(int)fault->spec.status;
		if (fault->spec.nth)
			faults_end(host, fault);
	}
	return err;
}

void calls_take_back(struct host *host, const char *verb)
{
	struct fault *fault;

	faults_for_each(fault, &host->faults, host->faults.in_force)
		fault->calls -= covers_call(fault, verb) && fault->calls;
}

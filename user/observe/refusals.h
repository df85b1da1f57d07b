/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The memory of calls that were refused. Programs seldom print more than the errno, if that. */
#ifndef XROCE_OBSERVE_REFUSALS_H
#define XROCE_OBSERVE_REFUSALS_H

#include "core/client.h"

#define MAX_REFUSALS 48

struct refusals {
	struct refusal {
		uid_t uid;
		uint64_t when;
		struct xroce_refusal told;
	} all[MAX_REFUSALS];
};

/* Its cause is client->cause. It repeats an earlier one, or takes the place of the oldest. */
void refusals_add(struct refusals *refusals, const struct client *client, const char *verb,
		  int error);
/* XROCE_LIST_REFUSALS. */
int refusals_list(const struct refusals *refusals, const struct client *asker, struct command *cmd);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the processes of one user hold together, so that no user can leave the others nothing. */
#ifndef XROCE_CORE_ACCOUNT_H
#define XROCE_CORE_ACCOUNT_H

#include "core/client.h"

struct account {
	struct list node;
	uid_t uid;
	bool unlimited;	  /* root, or whoever started the daemon */
	uint32_t clients; /* connections that are served */
	uint32_t refused; /* connections that only wait to be told no */
	uint64_t used[RESOURCES];
};

/* Finds or makes one. NULL if memory is short. */
struct account *account_get(struct list *accounts, uid_t uid);
/* Frees it unless a connection is counted in it. */
void account_put(struct account *account);

bool account_has_room_for_client(const struct account *account);
bool account_has_room(const struct account *account, enum resource resource, uint64_t amount);

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/account.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <xroce/doorbell.h>

#define USER_CLIENTS 4096
/* Of what the host has only so many of. */
#define USER_SHARE(total) ((total) / 4 * 3)

/*
 * A client has a socket and a pidfd. But the descriptors in a reply that it has not read count
 * against RLIMIT_NOFILE too, in a tally of their own, and this covers both.
 */
#define CLIENT_DESCRIPTORS  XROCE_MAX_FDS
#define CONTEXT_DESCRIPTORS 5
#define CHANNEL_DESCRIPTORS 2

static const uint64_t user_limit[RESOURCES] = {
	[RESOURCE_CONTEXT] = 4096,
	[RESOURCE_CHANNEL] = 65536,
	[RESOURCE_PD] = 1 << 20,
	[RESOURCE_MR] = 1 << 22,
	[RESOURCE_MW] = 1 << 22,
	[RESOURCE_CQ] = 1 << 18,
	[RESOURCE_QP] = USER_SHARE(XROCE_MAX_DEVICE_QPS),
	[RESOURCE_SRQ] = 65536,
	[RESOURCE_AH] = 1 << 19,
	[RESOURCE_MCAST] = 65536,
	[RESOURCE_CM_ID] = 1 << 17,
	[RESOURCE_RING_BYTES] = UINT64_C(64) << 30,
};

struct account *account_get(struct list *accounts, uid_t uid)
{
	struct account *account;

	list_for_each(account, accounts, node)
		if (account->uid == uid)
			return account;
	account = calloc(1, sizeof(*account));
	if (!account)
		return NULL;
	account->uid = uid;
	list_append(accounts, &account->node);
	return account;
}

void account_put(struct account *account)
{
	if (account->clients || account->refused)
		return;
	list_remove(&account->node);
	free(account);
}

static bool has_descriptors(const struct account *account, uint64_t more)
{
	uint64_t held = (uint64_t)account->clients * CLIENT_DESCRIPTORS +
			account->used[RESOURCE_CONTEXT] * CONTEXT_DESCRIPTORS +
			account->used[RESOURCE_CHANNEL] * CHANNEL_DESCRIPTORS;
	struct rlimit files;

	return !getrlimit(RLIMIT_NOFILE, &files) && held + more <= USER_SHARE(files.rlim_cur);
}

bool account_has_room_for_client(const struct account *account)
{
	return account->unlimited ||
	       (account->clients < USER_CLIENTS && has_descriptors(account, CLIENT_DESCRIPTORS));
}

bool account_has_room(const struct account *account, enum resource resource, uint64_t amount)
{
	if (account->unlimited)
		return true;
	if (amount > user_limit[resource] - account->used[resource])
		return false;
	if (resource == RESOURCE_CONTEXT)
		return has_descriptors(account, amount * CONTEXT_DESCRIPTORS);
	return resource != RESOURCE_CHANNEL ||
	       has_descriptors(account, amount * CHANNEL_DESCRIPTORS);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "core/listing.h"

#include <errno.h>
#include <string.h>

#define EXAMINED_MAX 2048
#define ENTRIES_MAX                                                                        \
	((XROCE_MAX_REPLY - sizeof(struct xroce_reply) - sizeof(struct xroce_resources)) / \
	 sizeof(struct xroce_resource))

int listing_begin(struct listing *listing, const struct client *asker, uint32_t device,
		  struct command *cmd)
{
	const struct xroce_resource_query *query = cmd->body;
	const struct net *net = asker->host->net;

	if (cmd->len < sizeof(*query) || query->kind >= XROCE_RESOURCE_KINDS)
		return -EINVAL;
	if (device >= net->port_count)
		return -ENODEV;
	*listing = (struct listing){
		.asker = asker,
		.port = &net->ports[device],
		.kind = query->kind,
		.only_count = query->only_count,
		.reply = cmd->reply,
	};
	*listing->reply = (struct xroce_resources){ .next = query->from };
	return 0;
}

bool listing_continues(struct listing *listing)
{
	struct xroce_resources *reply = listing->reply;

	reply->more = listing->examined++ >= EXAMINED_MAX ||
		      (!listing->only_count && reply->count == ENTRIES_MAX);
	return !reply->more;
}

struct xroce_resource *listing_add(struct listing *listing, const struct client *owner,
				   uint32_t number)
{
	uint32_t index = listing->reply->count++;
	struct xroce_resource *entry;

	if (listing->only_count)
		return NULL;
	entry = memset(&listing->reply->entries[index], 0, sizeof(*entry));
	entry->number = number;
	entry->hidden = !client_may_see(listing->asker, owner->uid);
	entry->pid = entry->hidden ? 0 : owner->pid;
	return entry;
}

void listing_end(const struct listing *listing, struct command *cmd)
{
	cmd->reply_len = sizeof(*listing->reply);
	if (!listing->only_count)
		cmd->reply_len += listing->reply->count * sizeof(*listing->reply->entries);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One reply to XROCE_LIST_RESOURCES, which examines a bounded number of handles. */
#ifndef XROCE_CORE_LISTING_H
#define XROCE_CORE_LISTING_H

#include "core/client.h"

struct listing {
	const struct client *asker;
	const struct port *port;
	enum xroce_resource_kind kind;
	bool only_count;
	uint32_t examined;
	struct xroce_resources *reply; /* its next is the position, which the lister advances */
};

/* Returns 0, or -errno for a bad request. */
int listing_begin(struct listing *listing, const struct client *asker, uint32_t device,
		  struct command *cmd);
/* Call before examining each handle. After false, the reply says that more follows. */
bool listing_continues(struct listing *listing);
/* A new entry, zero but for what all kinds have. NULL if it was only to be counted. */
struct xroce_resource *listing_add(struct listing *listing, const struct client *owner,
				   uint32_t number);
void listing_end(const struct listing *listing, struct command *cmd);

#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/departed.h"

#include <errno.h>

struct departed *departed_add(struct observer *observer, const struct client *owner,
			      enum xroce_health health)
{
	struct departed *gone =
		health == XROCE_HEALTHY
			? &observer->finished[observer->finished_count++ % MAX_FINISHED]
			: &observer->departed[observer->departed_count++ % MAX_DEPARTED];

	memset(gone, 0, sizeof(*gone));
	gone->uid = owner->uid;
	gone->when = observer->host->now;
	return gone;
}

const struct departed *departed_at(const struct observer *observer, uint32_t nth)
{
	uint64_t kept = min(observer->departed_count, (uint64_t)MAX_DEPARTED);

	return nth < kept
		       ? &observer->departed[(observer->departed_count - kept + nth) % MAX_DEPARTED]
		       : NULL;
}

int departed_or_live(struct observer *observer, const struct client *asker, uint32_t qpn,
		     const struct verbs_qp **live, const struct departed **departed)
{
	const struct departed *gone;

	*departed = NULL;
	*live = verbs_qp_of(qp_table_find(observer->host, qpn));
	if (*live)
		return client_may_see(asker, (*live)->entry.client->uid) ? 0 : -EACCES;
	for (uint32_t i = 0; qpn && (gone = departed_at(observer, i)); i++)
		if (gone->diagnosis.qp.proto.qpn == qpn && client_may_see(asker, gone->uid))
			*departed = gone;
	return *departed ? 0 : -ENOENT;
}

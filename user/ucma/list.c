// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/list.h"

#include <infiniband/verbs.h>

#include "ucma/query.h"

static enum xroce_cm_id_state state_of(const struct ucma_id *id)
{
	static const enum xroce_cm_id_state bound[] = {
		[UCMA_UNRESOLVED] = XROCE_CM_ID_ADDR_BOUND,
		[UCMA_RESOLVING] = XROCE_CM_ID_ADDR_QUERY,
		[UCMA_ADDR_RESOLVED] = XROCE_CM_ID_ADDR_RESOLVED,
		[UCMA_ROUTE_RESOLVED] = XROCE_CM_ID_ROUTE_RESOLVED,
	};
	const struct cm_id *cm = id->cm;

	if (cm->state < CM_LISTEN)
		return bound[id->stage];
	if (cm->state == CM_LISTEN)
		return XROCE_CM_ID_LISTEN;
	return cm->space == CM_PS_TCP && cm->state > CM_DREQ_SENT ? XROCE_CM_ID_DISCONNECT
								  : XROCE_CM_ID_CONNECT;
}

/* As in Linux, a listener on the wildcard belongs to every device, and an unbound id to none. */
static bool is_on_device(const struct ucma_id *id, const struct port *port)
{
	return id && id->cm && (id->port ? id->port == port : id->cm->state == CM_LISTEN);
}

static void add_id(struct listing *listing, const struct ucma_id *id)
{
	struct xroce_resource *entry = listing_add(listing, ucma_client(id), id->handle);

	if (!entry)
		return;
	entry->type = id->cm->space == CM_PS_TCP ? IBV_QPT_RC : IBV_QPT_UD;
	entry->state = state_of(id);
	entry->cm_id.has_port = id->port != NULL;
	if (entry->hidden)
		return;
	entry->cm_id.qpn = id->cm->qp.qpn;
	ucma_fill_sockaddr(&entry->cm_id.source, id->family, &id->cm->local);
	ucma_fill_sockaddr(&entry->cm_id.destination, id->family, &id->cm->remote);
}

void ucma_list_ids(struct listing *listing)
{
	const struct table *ids = &listing->asker->host->ucma->ids;
	uint32_t *handle = &listing->reply->next.handle;

	for (; *handle < ids->size && listing_continues(listing); ++*handle)
		if (is_on_device(table_get(ids, *handle), listing->port))
			add_id(listing, table_get(ids, *handle));
}

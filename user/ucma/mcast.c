// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/mcast.h"

#include <errno.h>
#include <stdlib.h>

#include "ucma/addr.h"
#include "ucma/event.h"
#include "ucma/query.h"

/* A frame's two addresses are of one family, which need not be that of the id. */
static int address_group(struct ib_uverbs_ah_attr *ah, const struct ucma_id *id,
			 const union xroce_gid *group)
{
	const struct port_gid *gids = id->port->gids;
	struct cm_path path = id->cm->path;

	for (int i = 0; gid_is_ipv4(&path.sgid) != gid_is_ipv4(group); i++) {
		if (i == PORT_GIDS)
			return -EADDRNOTAVAIL;
		if (gids[i].valid && gids[i].ifindex == path.ifindex)
			path.sgid = gids[i].gid;
	}
	path.dgid = *group;
	path.traffic_class = id->tos;
	return ucma_fill_ah(ah, id->port, &path);
}

static struct ucma_join *new_join(struct ucma_id *id)
{
	struct ucma_join *join;
	int handle;

	if (client_charge(ucma_client(id), RESOURCE_MCAST, 1))
		return NULL;
	join = calloc(1, sizeof(*join));
	handle = join ? table_add(&id->channel->ucma->joins, join) : -ENOMEM;
	if (handle < 0) {
		free(join);
		client_uncharge(ucma_client(id), RESOURCE_MCAST, 1);
		return NULL;
	}
	join->id = id;
	join->handle = handle;
	list_append(&id->joins, &join->node);
	return join;
}

void ucma_free_join(struct ucma_join *join)
{
	struct ucma_id *id = join->id;

	ucma_withdraw_events(id, join);
	list_remove(&join->node);
	table_remove(&id->channel->ucma->joins, join->handle);
	client_uncharge(ucma_client(id), RESOURCE_MCAST, 1);
	free(join);
}

static int announce_join(struct ucma_join *join, uint64_t uid, const struct ib_uverbs_ah_attr *ah)
{
	struct ucma_event *event = ucma_queue_event(join->id, CM_EVENT_MULTICAST_JOIN, 0);

	if (!event) {
		ucma_free_join(join);
		return -ENOMEM;
	}
	event->join = join;
	event->resp.uid = uid;
	event->resp.id = join->handle;
	event->resp.param.ud.ah_attr = *ah;
	event->resp.param.ud.qp_num = XROCE_QPN_MULTICAST;
	event->resp.param.ud.qkey = CM_UDP_QKEY;
	return 0;
}

int ucma_join(struct ucma_call *call)
{
	struct ucma_id *id = call->id;
	struct ib_uverbs_ah_attr ah = { 0 };
	struct ucma_join *join;
	struct cm_addr group;
	int err;

	if (id->cm->space != CM_PS_UDP || id->cm->state != CM_BOUND || !id->port ||
	    ucma_parse_addr(&group, &call->in.join.addr) || !gid_is_multicast(&group.ip))
		return -EINVAL;
	if (id->stage == UCMA_ROUTE_RESOLVED) {
		client_explain(ucma_client(id),
			       "an id can join a group only before its route is resolved");
		return -EINVAL;
	}
	err = address_group(&ah, id, &group.ip);
	if (err)
		return err;
	join = new_join(id);
	if (!join)
		return -ENOMEM;
	call->out.number = join->handle;
	return announce_join(join, call->in.join.uid, &ah);
}

int ucma_leave(struct ucma_call *call)
{
	struct ucma_join *join = table_get(&call->channel->ucma->joins, call->in.destroy.id);

	if (!join || join->id->channel != call->channel)
		return -ENOENT;
	call->out.number = join->events_read;
	ucma_free_join(join);
	return 0;
}

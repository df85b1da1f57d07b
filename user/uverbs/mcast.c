// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/mcast.h"

#include <errno.h>
#include <stdlib.h>

#include "net/group.h"
#include "uverbs/device.h"

struct group *group_find(const struct host *host, const struct port *port,
			 const union xroce_gid *gid)
{
	struct group *group;

	list_for_each(group, &host->groups, node)
		if (group->port == port && gid_equal(&group->gid, gid))
			return group;
	return NULL;
}

static int create_group(struct host *host, struct port *port, const union xroce_gid *gid,
			struct group **out)
{
	struct group *group =
		host->group_count < MAX_MCAST_GROUPS ? calloc(1, sizeof(*group)) : NULL;
	int err = group ? net_join_group(port, gid) : -ENOMEM;

	if (err) {
		free(group);
		return err;
	}
	group->port = port;
	group->gid = *gid;
	host_pause(host);
	list_append(&host->groups, &group->node);
	host_resume(host);
	host->group_count++;
	*out = group;
	return 0;
}

static void destroy_if_empty(struct host *host, struct group *group)
{
	if (group->qps.count)
		return;
	net_leave_group(group->port, &group->gid);
	host_pause(host);
	list_remove(&group->node);
	host_resume(host);
	host->group_count--;
	table_free(&group->qps);
	free(group);
}

static int slot_of(const struct group *group, const struct verbs_qp *qp)
{
	for (uint32_t slot = 0; group && slot < group->qps.size; slot++)
		if (table_get(&group->qps, slot) == qp)
			return slot;
	return -1;
}

static bool add_member(struct group *group, struct verbs_qp *qp)
{
	bool added;

	host_pause(context_host(qp->ctx));
	added = group->qps.count < MAX_GROUP_QPS && table_add(&group->qps, qp) >= 0;
	host_resume(context_host(qp->ctx));
	return added;
}

int uverbs_attach_mcast(struct call *call)
{
	const struct ib_uverbs_attach_mcast *cmd = call->in;
	struct context *ctx = call->ctx;
	struct verbs_qp *qp = context_get(ctx, RESOURCE_QP, cmd->qp_handle);
	union xroce_gid gid = gid_from_bytes(cmd->gid);
	struct group *group = group_find(context_host(ctx), ctx->port, &gid);
	int err;

	if (!qp || qp->qp.config.service != XROCE_SERVICE_UD || !gid_is_multicast(&gid))
		return -EINVAL;
	if (slot_of(group, qp) >= 0)
		return 0;
	if (client_charge(context_client(ctx), RESOURCE_MCAST, 1))
		return -ENOMEM;
	err = group ? 0 : create_group(context_host(ctx), ctx->port, &gid, &group);
	if (!err && !add_member(group, qp)) {
		destroy_if_empty(context_host(ctx), group);
		err = -ENOMEM;
	}
	if (err)
		client_uncharge(context_client(ctx), RESOURCE_MCAST, 1);
	else
		qp->groups++;
	return err;
}

static int detach(struct group *group, struct verbs_qp *qp)
{
	int slot = slot_of(group, qp);

	if (slot < 0)
		return -EINVAL;
	host_pause(context_host(qp->ctx));
	table_remove(&group->qps, slot);
	host_resume(context_host(qp->ctx));
	destroy_if_empty(context_host(qp->ctx), group);
	client_uncharge(context_client(qp->ctx), RESOURCE_MCAST, 1);
	qp->groups--;
	return 0;
}

int uverbs_detach_mcast(struct call *call)
{
	const struct ib_uverbs_detach_mcast *cmd = call->in;
	struct verbs_qp *qp = context_get(call->ctx, RESOURCE_QP, cmd->qp_handle);
	union xroce_gid gid = gid_from_bytes(cmd->gid);

	return qp ? detach(group_find(context_host(call->ctx), call->ctx->port, &gid), qp)
		  : -EINVAL;
}

void group_detach_all(struct verbs_qp *qp)
{
	struct group *group;

	list_for_each_safe(group, &context_host(qp->ctx)->groups, node)
		if (qp->groups)
			detach(group, qp);
}

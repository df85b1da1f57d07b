// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/mcast.h"

#include <errno.h>
#include <stdlib.h>

#include "net/group.h"
#include "uverbs/device.h"

/* As in Linux, a QP may be attached to a group under several LIDs. It is a member only once. */
struct attachment {
	struct list node;
	struct group *group;
	uint16_t lid;
};

#define ANY_LID (-1)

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
	for (uint32_t slot = 0; slot < group->qps.size; slot++)
		if (table_get(&group->qps, slot) == qp)
			return slot;
	return -1;
}

static struct attachment *find_attachment(const struct verbs_qp *qp, const struct group *group,
					  int lid)
{
	struct attachment *attachment;

	list_for_each(attachment, &qp->attachments, node)
		if (attachment->group == group && (lid == ANY_LID || attachment->lid == lid))
			return attachment;
	return NULL;
}

/* Creates the group if *group is NULL. */
static int add_member(struct group **group, const union xroce_gid *gid, struct verbs_qp *qp)
{
	struct host *host = context_host(qp->ctx);
	int err = *group ? 0 : create_group(host, qp->ctx->port, gid, group);
	bool added;

	if (err || slot_of(*group, qp) >= 0)
		return err;
	host_pause(host);
	added = (*group)->qps.count < MAX_GROUP_QPS && table_add(&(*group)->qps, qp) >= 0;
	host_resume(host);
	destroy_if_empty(host, *group);
	return added ? 0 : -ENOMEM;
}

static void remove_member(struct group *group, struct verbs_qp *qp)
{
	struct host *host = context_host(qp->ctx);
	int slot = slot_of(group, qp);

	host_pause(host);
	table_remove(&group->qps, slot);
	host_resume(host);
	destroy_if_empty(host, group);
}

int uverbs_attach_mcast(struct call *call)
{
	const struct ib_uverbs_attach_mcast *cmd = call->in;
	struct context *ctx = call->ctx;
	struct verbs_qp *qp = context_get(ctx, RESOURCE_QP, cmd->qp_handle);
	union xroce_gid gid = gid_from_bytes(cmd->gid);
	struct group *group = group_find(context_host(ctx), ctx->port, &gid);
	struct attachment *attachment;
	int err;

	if (!qp)
		return -ENOENT;
	if (qp->qp.config.service != XROCE_SERVICE_UD || !gid_is_multicast(&gid))
		return -EINVAL;
	if (find_attachment(qp, group, cmd->mlid))
		return 0;
	if (client_charge(context_client(ctx), RESOURCE_MCAST, 1))
		return -ENOMEM;
	attachment = malloc(sizeof(*attachment));
	err = attachment ? add_member(&group, &gid, qp) : -ENOMEM;
	if (err) {
		free(attachment);
		client_uncharge(context_client(ctx), RESOURCE_MCAST, 1);
		return err;
	}
	*attachment = (struct attachment){ .group = group, .lid = cmd->mlid };
	list_append(&qp->attachments, &attachment->node);
	return 0;
}

static void detach(struct verbs_qp *qp, struct attachment *attachment)
{
	list_remove(&attachment->node);
	if (!find_attachment(qp, attachment->group, ANY_LID))
		remove_member(attachment->group, qp);
	client_uncharge(context_client(qp->ctx), RESOURCE_MCAST, 1);
	free(attachment);
}

int uverbs_detach_mcast(struct call *call)
{
	const struct ib_uverbs_detach_mcast *cmd = call->in;
	struct context *ctx = call->ctx;
	struct verbs_qp *qp = context_get(ctx, RESOURCE_QP, cmd->qp_handle);
	union xroce_gid gid = gid_from_bytes(cmd->gid);
	struct attachment *attachment;

	if (!qp)
		return -ENOENT;
	attachment = find_attachment(qp, group_find(context_host(ctx), ctx->port, &gid), cmd->mlid);
	if (!attachment) {
		client_explain(context_client(ctx), "the QP is not attached with that GID and LID");
		return -EINVAL;
	}
	detach(qp, attachment);
	return 0;
}

void group_detach_all(struct verbs_qp *qp)
{
	struct attachment *attachment;

	list_for_each_safe(attachment, &qp->attachments, node)
		detach(qp, attachment);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "observe/report.h"

#include <stdio.h>

#include "transport/snapshot.h"

int report_devices(struct observer *observer, struct command *cmd)
{
	struct xroce_device_info *info = cmd->reply;

	for (uint32_t i = 0; i < observer->host->net->port_count; i++) {
		const struct port *port = &observer->host->net->ports[i];

		if (!port->netdev.present)
			continue;
		*info = (struct xroce_device_info){
			.index = i,
			.ifindex = port->ifindex,
			.guid = port->guid,
			.active = port->active,
			.active_mtu = port->active_mtu,
			.queues = port->queue_count,
			.zero_copy = port->queue_count && port->queues[0]->zero_copy,
		};
		memcpy(info->name, port->name, sizeof(info->name));
		memcpy(info->ifname, port->netdev.name, sizeof(info->ifname));
		port_read_drops(port, info->drops);
		info++;
	}
	cmd->reply_len = (char *)info - (char *)cmd->reply;
	return 0;
}

void report_qp(const struct verbs_qp *qp, const struct client *asker, struct xroce_qp_info *info)
{
	const struct client *owner = qp->entry.client;
	struct qp_progress snap = qp_progress(&qp->qp);

	*info = (struct xroce_qp_info){
		.device = qp->ctx->port->index,
		.service = qp->qp.config.service,
		.hidden = !client_may_see(asker, owner->uid),
		.stats.qpn = qp_number(&qp->qp),
		.proto = { .qpn = qp_number(&qp->qp), .state = qp->qp.attr.state },
	};
	if (info->hidden)
		return;
	info->sq_psn = snap.sq_psn;
	info->rq_psn = snap.rq_psn;
	memcpy(info->comm, owner->comm, sizeof(info->comm));
	qp_entry_read_stats(&qp->entry, &info->stats);
	qp_entry_describe(&qp->entry, &info->proto);
}

int report_qps(struct observer *observer, const struct client *client, uint32_t position,
	       struct command *cmd)
{
	struct xroce_qp_info *info = cmd->reply;
	size_t room = (XROCE_MAX_REPLY - sizeof(struct xroce_reply)) / sizeof(*info), count = 0;

	host_pause(observer->host);
	for (; position < XROCE_MAX_DEVICE_QPS && count < room; position++)
		if (observer->host->qps[position])
			report_qp(verbs_qp_of(observer->host->qps[position]), client,
				  &info[count++]);
	host_resume(observer->host);
	cmd->value = position < XROCE_MAX_DEVICE_QPS ? position : 0;
	cmd->reply_len = count * sizeof(*info);
	return 0;
}

int report_link(const struct observer *observer, uint32_t size, struct command *cmd)
{
	const struct net *net = observer->host->net;
	struct xroce_link_info *info = cmd->reply;

	*info = (struct xroce_link_info){ .age = net->deafness.at ? clock_now() - net->deafness.at
								  : 0 };
	snprintf(info->cause, sizeof(info->cause), "%s", net->deafness.cause);
	cmd->value = net->ports->link;
	cmd->reply_len = min(size, sizeof(*info));
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The entry points, and the table of commands.
 *
 * librdmacm starts by trying an id in the InfiniBand port space. That is refused, so it keeps to
 * the IP commands and never sends BIND, RESOLVE_ADDR, QUERY or JOIN_MCAST.
 */
#include "ucma/ucma.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/log.h"
#include "net/gids.h"
#include "ucma/addr.h"
#include "ucma/channel.h"
#include "ucma/conn.h"
#include "ucma/event.h"
#include "ucma/id.h"
#include "ucma/mad.h"
#include "ucma/mcast.h"
#include "ucma/query.h"

struct ucma_op {
	int (*serve)(struct ucma_call *call);
	uint16_t min_in;	   /* enough for the oldest library */
	int16_t id_at;		   /* where the body names an id that must be alive, or -1 */
	uint16_t min_out, max_out; /* newer libraries make room for more */
};

#define ID_AT(type)		       offsetof(struct type, id)
#define WITH_ID(type)		       sizeof(struct type), ID_AT(type)
#define UP_TO_ID(type)		       ID_AT(type) + sizeof(__u32), ID_AT(type)
#define NO_ID(type)		       sizeof(struct type), -1
#define OUT(type)		       sizeof(type), sizeof(type)
#define OUT_FROM(type, first_optional) offsetof(type, first_optional), sizeof(type)

/* clang-format off */
static const struct ucma_op ops[] = {
	[RDMA_USER_CM_CMD_CREATE_ID]     = { ucma_create_id, NO_ID(rdma_ucm_create_id), OUT(__u32) },
	[RDMA_USER_CM_CMD_DESTROY_ID]    = { ucma_destroy_id, NO_ID(rdma_ucm_destroy_id), OUT(__u32) },
	[RDMA_USER_CM_CMD_BIND_IP]       = { ucma_bind, WITH_ID(rdma_ucm_bind_ip), 0, 0 },
	[RDMA_USER_CM_CMD_RESOLVE_IP]    = { ucma_resolve_addr, WITH_ID(rdma_ucm_resolve_ip), 0, 0 },
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = { ucma_resolve_route, WITH_ID(rdma_ucm_resolve_route), 0, 0 },
	[RDMA_USER_CM_CMD_QUERY_ROUTE]   = { ucma_query_route, UP_TO_ID(rdma_ucm_query),
					     OUT_FROM(struct rdma_ucm_query_route_resp, ibdev_index) },
	[RDMA_USER_CM_CMD_CONNECT]       = { ucma_connect, UP_TO_ID(rdma_ucm_connect), 0, 0 },
	[RDMA_USER_CM_CMD_LISTEN]        = { ucma_listen, WITH_ID(rdma_ucm_listen), 0, 0 },
	[RDMA_USER_CM_CMD_ACCEPT]        = { ucma_accept, UP_TO_ID(rdma_ucm_accept), 0, 0 },
	[RDMA_USER_CM_CMD_REJECT]        = { ucma_reject, WITH_ID(rdma_ucm_reject), 0, 0 },
	[RDMA_USER_CM_CMD_DISCONNECT]    = { ucma_disconnect, WITH_ID(rdma_ucm_disconnect), 0, 0 },
	[RDMA_USER_CM_CMD_INIT_QP_ATTR]  = { ucma_init_qp_attr, WITH_ID(rdma_ucm_init_qp_attr),
					     OUT(struct ib_uverbs_qp_attr) },
	[RDMA_USER_CM_CMD_GET_EVENT]     = { ucma_get_event, NO_ID(rdma_ucm_get_event),
					     OUT_FROM(struct rdma_ucm_event_resp, reserved) },
	[RDMA_USER_CM_CMD_SET_OPTION]    = { ucma_set_option, WITH_ID(rdma_ucm_set_option), 0, 0 },
	[RDMA_USER_CM_CMD_NOTIFY]        = { ucma_notify, WITH_ID(rdma_ucm_notify), 0, 0 },
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = { ucma_join, WITH_ID(rdma_ucm_join_ip_mcast), OUT(__u32) },
	[RDMA_USER_CM_CMD_LEAVE_MCAST]   = { ucma_leave, NO_ID(rdma_ucm_destroy_id), OUT(__u32) },
	[RDMA_USER_CM_CMD_MIGRATE_ID]    = { ucma_migrate_id, NO_ID(rdma_ucm_migrate_id), OUT(__u32) },
	[UCMA_CMD_WRITE_CM_EVENT]        = { ucma_write_event, WITH_ID(ucma_write_event), 0, 0 },
};
/* clang-format on */

static int find_subject(struct ucma_call *call, size_t id_at)
{
	uint32_t handle;

	memcpy(&handle, (char *)&call->in + id_at, sizeof(handle));
	call->id = ucma_find_id(call->channel, handle);
	if (!call->id)
		return -ENOENT;
	return call->id->cm ? 0 : -ENXIO;
}

int ucma_command(struct client *client, uint32_t file, struct command *cmd)
{
	const struct rdma_ucm_cmd_hdr *hdr = cmd->body;
	const struct ucma_op *op;
	struct ucma_call call;
	size_t len;
	int err;

	memset(&call, 0, sizeof(call));
	call.channel = ucma_find_channel(client, file);
	if (!call.channel)
		return -EBADF;
	if (cmd->len < sizeof(*hdr) || hdr->cmd >= ARRAY_SIZE(ops))
		return -EINVAL;
	op = &ops[hdr->cmd];
	len = cmd->len - sizeof(*hdr);
	if (!op->serve)
		return -EOPNOTSUPP;
	if (hdr->in > len || hdr->in < op->min_in)
		return -EINVAL;
	if (hdr->out < op->min_out)
		return -ENOSPC;
	memcpy(&call.in, hdr + 1, min(len, sizeof(call.in)));

	err = op->id_at < 0 ? 0 : find_subject(&call, op->id_at);
	if (!err)
		err = op->serve(&call);
	if (err)
		return err;
	cmd->reply_len = min(hdr->out, op->max_out);
	memcpy(cmd->reply, &call.out, cmd->reply_len);
	return 0;
}

/* Communication IDs and PSNs are all that keeps a blind sender out of a connection. */
static uint32_t draw_random(struct cm *cm)
{
	uint32_t value;

	while (getrandom(&value, sizeof(value), 0) < 0) {
		if (errno != EINTR) {
			log_line("getrandom: %s", strerror(errno));
			abort();
		}
	}
	return value;
}

static const struct cm_ops cm_ops = {
	.send = ucma_on_send,
	.received = ucma_on_received,
	.request = ucma_on_request,
	.event = ucma_on_event,
	.random = draw_random,
};

static bool qpn_is_offered(struct host *host, uint32_t qpn)
{
	return cm_qpn_is_offered(&host->ucma->cm, qpn);
}

int ucma_create(struct host *host)
{
	struct ucma *ucma = calloc(1, sizeof(*ucma));

	if (!ucma)
		return -ENOMEM;
	ucma->host = host;
	list_init(&ucma->resolving);
	mad_queue_init(&ucma->mads, host, &ucma->cm);
	cm_init(&ucma->cm, &cm_ops, host->timers, &host->now);
	host->ucma = ucma;
	host->qpn_is_offered = qpn_is_offered;
	return 0;
}

void ucma_destroy(struct host *host)
{
	struct ucma *ucma = host->ucma;

	if (!ucma)
		return;
	for (int i = 0; i < EARLY_REQS; i++)
		timer_cancel(host->timers, &ucma->early[i].timer);
	mad_queue_clear(&ucma->mads);
	cm_cleanup(&ucma->cm);
	table_free(&ucma->ids);
	table_free(&ucma->joins);
	free(ucma);
	host->ucma = NULL;
}

bool ucma_is_sending(const struct host *host)
{
	return host->ucma->mads.timer.armed;
}

void ucma_route_settled(struct host *host, struct route *route)
{
	struct ucma_id *id;

	mad_queue_route_settled(&host->ucma->mads, route);
	list_for_each_safe(id, &host->ucma->resolving, resolving)
		if (id->route == route)
			ucma_resolve_continue(id);
}

/*
 * As in Linux, an address that merely goes away is no event: it may be back in a moment. One that
 * turns up on another device is a failover, which only the application can follow.
 */
static void check_address(struct ucma_id *id, struct net *net)
{
	const union xroce_gid *sgid = &id->cm->path.sgid;
	bool moved;
	int index;

	moved = port_find_gid(id->port, sgid, 0) < 0 && !gid_is_link_local(sgid) &&
		net_find_address(net, sgid, 0, &index);
	if (moved && !id->address_moved && id->uid && !ucma_events_pile_up(id))
		ucma_queue_event(id, CM_EVENT_ADDR_CHANGE, 0);
	id->address_moved = moved;
}

void ucma_port_changed(struct host *host, struct port *port)
{
	struct ucma_id *id;

	table_for_each(id, &host->ucma->ids) {
		if (!id->port || !id->cm)
			continue;
		if (id->port->netdev.present) {
			check_address(id, host->net);
			continue;
		}
		ucma_retire_id(id);
		if (id->uid)
			ucma_queue_event(id, CM_EVENT_DEVICE_REMOVAL, 0);
	}
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "uverbs/ah.h"

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "net/route.h"
#include "uverbs/ring.h"

#define DEFAULT_HOP_LIMIT 64

/* What is wrong with an address vector, or NULL. error is then the -errno that Linux gives. */
static const char *find_fault(const struct port *port, const struct ib_uverbs_ah_attr *attr,
			      const union xroce_gid *dgid, int *error)
{
	uint8_t index = attr->grh.sgid_index;

	*error = -EINVAL;
	if (attr->port_num != 1)
		return "the only port is 1";
	if (!attr->is_global)
		return "RoCE has no LIDs, so it needs is_global and a GID (most tools take -g 1 or -x 1)";
	if (index >= PORT_GIDS)
		return "that source GID index is beyond the table";
	if (!port->gids[index].valid) {
		*error = -ENODATA;
		return "that source GID index is empty";
	}
	if (gid_is_zero(dgid))
		return "the destination GID is zero";
	if (gid_is_ipv4(dgid) != gid_is_ipv4(&port->gids[index].gid))
		return "one GID is IPv4 and the other IPv6";
	return NULL;
}

int path_resolve(struct port *port, const struct ib_uverbs_ah_attr *attr, struct path *path,
		 char why[QP_TEXT_LEN])
{
	union xroce_gid dgid = gid_from_bytes(attr->grh.dgid);
	struct route *route = NULL;
	int err;
	const char *fault = find_fault(port, attr, &dgid, &err);

	if (!fault)
		err = route_get(port, attr->grh.sgid_index, &dgid, &route);
	if (!err && route->state != ROUTE_READY) {
		err = route->state == ROUTE_PENDING ? -EINPROGRESS : -route->error;
		route_put(route);
	}
	if (err) {
		if (!fault)
			fault = err == -ETIMEDOUT
					? "the neighbour is unresolved: nobody answers ARP or neighbour discovery"
					: strerror(-err);
		snprintf(why, QP_TEXT_LEN, "from GID %u to %s: %s", attr->grh.sgid_index,
			 gid_format(&dgid).text, fault);
		return err;
	}
	*path = (struct path){
		.route = route,
		.flow = {
			.sgid = route->sgid,
			.dgid = dgid,
			.flow_label = attr->grh.flow_label & 0xfffff,
			.traffic_class = attr->grh.traffic_class & ~ECN_MASK,
			/* In InfiniBand both 0 and 1 mean "this subnet", which on IP may span routers. */
			.hop_limit = attr->grh.hop_limit > 1 || gid_is_multicast(&dgid) ? max(attr->grh.hop_limit, 1) : DEFAULT_HOP_LIMIT,
		},
	};
	return 0;
}

void uverbs_resolve_ah(struct call *call)
{
	const struct ib_uverbs_create_ah *cmd = call->in;

	call->path_error = path_resolve(call->ctx->port, &cmd->attr, &call->path, call->path_fault);
}

int uverbs_create_ah(struct call *call)
{
	const struct ib_uverbs_create_ah *cmd = call->in;
	struct ib_uverbs_create_ah_resp *resp = call->out;
	struct rxe_create_ah_resp *driver = call->driver_out;
	struct pd *pd = context_get(call->ctx, RESOURCE_PD, cmd->pd_handle);
	struct ah *ah;

	if (!pd)
		return -ENOENT;
	if (call->path_error && call->path_error != -EINPROGRESS)
		log_limited("process %d cannot have an address handle %s",
			    context_client(call->ctx)->pid, call->path_fault);
	if (call->path_error)
		return call->path_error;
	ah = object_create(call->ctx, RESOURCE_AH, sizeof(*ah));
	if (!ah)
		return -ENOMEM;
	ah->path = call->path;
	call->path.route = NULL;
	ah->pd = pd;
	pd->obj.users++;
	resp->ah_handle = ah->obj.handle;
	/* Given 0, the provider would resolve the neighbour itself and put it in every request. */
	driver->ah_num = ah->obj.handle + 1;
	return 0;
}

void ah_destroy(struct context *ctx, struct object *obj)
{
	struct ah *ah = container_of(obj, struct ah, obj);

	ah->pd->obj.users--;
	route_put(ah->path.route);
	object_free(ctx, RESOURCE_AH, obj);
}

int uverbs_destroy_ah(struct call *call)
{
	const struct ib_uverbs_destroy_ah *cmd = call->in;
	struct ah *ah = context_get(call->ctx, RESOURCE_AH, cmd->ah_handle);

	if (!ah)
		return -ENOENT;
	ah_destroy(call->ctx, &ah->obj);
	return 0;
}

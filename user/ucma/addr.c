// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "ucma/addr.h"

#include <errno.h>

#include "base/log.h"
#include "net/fib.h"
#include "net/gids.h"
#include "net/netdev.h"
#include "ucma/event.h"
#include "ucma/explain.h"

#define FIRST_UNPRIVILEGED_PORT 1024
/* A route that has failed does not say when it recovers. */
#define RESOLVE_POLL (100 * MSEC)

static struct host *host_of(const struct ucma_id *id)
{
	return id->channel->ucma->host;
}

int ucma_parse_addr(struct cm_addr *addr, const struct sockaddr_in6 *sa)
{
	struct sockaddr_in sin;

	*addr = (struct cm_addr){ .port = ntohs(sa->sin6_port) };
	if (sa->sin6_family == AF_INET) {
		memcpy(&sin, sa, sizeof(sin));
		addr->ip = gid_from_ipv4(sin.sin_addr.s_addr);
	} else if (sa->sin6_family == AF_INET6) {
		addr->ip = gid_from_bytes(&sa->sin6_addr);
		if (gid_is_link_local(&addr->ip) || IN6_IS_ADDR_MULTICAST(&sa->sin6_addr))
			addr->scope = sa->sin6_scope_id;
	} else {
		return -EINVAL;
	}
	return 0;
}

struct cm_path ucma_path(const struct port *port, int gid_index, const union xroce_gid *dgid)
{
	/* A Linux peer on the same link goes by its own, larger allowance for headers. */
	uint32_t mtu =
		netdev_path_mtu(port, port->gids[gid_index].ifindex, XROCE_LINUX_HEADER_ROOM);

	return (struct cm_path){
		.device = port->index,
		.ifindex = port->gids[gid_index].ifindex,
		.guid = be64toh(port->guid),
		.sgid = port->gids[gid_index].gid,
		.dgid = *dgid,
		.hop_limit = CM_HOP_LIMIT,
		.mtu = __builtin_ctz(mtu / 128),
		.ack_timeout = CM_ACK_TIMEOUT,
	};
}

/* The wildcard belongs to no device, and neither does loopback unless one really has it. */
static int find_device(struct net *net, const struct cm_addr *addr, struct port **port,
		       int *gid_index)
{
	*port = NULL;
	if (cm_ip_is_wildcard(&addr->ip))
		return 0;
	if (gid_is_link_local(&addr->ip) && !addr->scope)
		return -EINVAL;
	*port = net_find_address(net, &addr->ip, addr->scope, gid_index);
	if (*port || cm_ip_is_loopback(&addr->ip))
		return 0;
	if (route_choose_source(net, &addr->ip, addr->scope, port, gid_index) == -ENODEV)
		return -ENODEV;
	return -EADDRNOTAVAIL;
}

static int bind_id(struct ucma_id *id, const struct sockaddr_in6 *sa)
{
	struct cm_addr addr;
	struct port *port;
	int gid_index, err;

	if (id->cm->state != CM_IDLE || ucma_parse_addr(&addr, sa))
		return -EINVAL;
	err = find_device(host_of(id)->net, &addr, &port, &gid_index);
	if (err)
		return err;
	if (addr.port && addr.port < FIRST_UNPRIVILEGED_PORT && !ucma_client(id)->is_root)
		return -EACCES;
	err = cm_bind(id->cm, &addr);
	if (err)
		return err;
	id->family = sa->sin6_family;
	id->port = port;
	if (port)
		id->cm->path = ucma_path(port, gid_index, &(union xroce_gid){ 0 });
	return 0;
}

int ucma_bind(struct ucma_call *call)
{
	return bind_id(call->id, &call->in.bind.addr);
}

int ucma_listen(struct ucma_call *call)
{
	struct ucma_id *id = call->id;
	int err = 0;

	if (id->stage != UCMA_UNRESOLVED)
		return -EINVAL;
	if (id->cm->state == CM_IDLE)
		err = bind_id(id, &(struct sockaddr_in6){ .sin6_family = AF_INET });
	return err ? err : cm_listen(id->cm, call->in.listen.backlog);
}

/* The GID that best stands in for a loopback address. */
static int choose_loopback(struct net *net, const union xroce_gid *ip, struct port **port,
			   int *gid_index)
{
	int best = -1;

	for (struct port *p = net->ports; p < net->ports + net->port_count; p++) {
		for (int i = 0; i < PORT_GIDS; i++) {
			const union xroce_gid *gid = &p->gids[i].gid;
			int merit = 4 * p->active + 2 * !gid_is_link_local(gid) +
				    (gid_is_ipv4(gid) == gid_is_ipv4(ip));

			if (p->gids[i].valid && merit > best) {
				best = merit;
				*port = p;
				*gid_index = i;
			}
		}
	}
	return best < 0 ? -ENODEV : 0;
}

static int choose_source(struct ucma_id *id, struct port **port, int *gid_index)
{
	const struct cm_addr *dst = &id->cm->remote;
	struct net *net = host_of(id)->net;

	if (id->port) {
		*port = id->port;
		*gid_index = port_find_gid(*port, &id->cm->path.sgid, id->cm->path.ifindex);
		return *gid_index < 0 ? -EADDRNOTAVAIL : 0;
	}
	*port = net_find_address(net, &dst->ip, dst->scope, gid_index);
	if (*port)
		return 0;
	if (cm_ip_is_loopback(&dst->ip))
		return choose_loopback(net, &dst->ip, port, gid_index);
	/* Bound to loopback, which reaches this host only. */
	if (!cm_ip_is_wildcard(&id->cm->local.ip))
		return -EINVAL;
	return route_choose_source(net, &dst->ip, dst->scope, port, gid_index);
}

static int start_resolving(struct ucma_id *id)
{
	const union xroce_gid *dst = &id->cm->remote.ip;
	struct port *port;
	int gid_index, err = choose_source(id, &port, &gid_index);

	if (err)
		return err;
	if (cm_ip_is_loopback(dst))
		dst = &port->gids[gid_index].gid;
	return route_get(port, gid_index, dst, &id->route);
}

void ucma_resolve_stop(struct ucma_id *id)
{
	list_remove(&id->resolving);
	timer_cancel(host_of(id)->timers, &id->resolve_timer);
}

static void fail_resolving(struct ucma_id *id, int err)
{
	struct gid_text peer = gid_format(&id->cm->remote.ip);
	const char *why = err == -ENODEV      ? "no served interface leads there"
			  : err == -ETIMEDOUT ? "the neighbour does not answer"
					      : strerror(-err);

	log_limited("rdma_cm: process %d cannot resolve %s: %s", ucma_client(id)->pid, peer.text,
		    why);
	ucma_explain(ucma_client(id), 0, "cannot resolve %s: %s", peer.text, why);
	ucma_resolve_stop(id);
	if (id->route)
		route_put(id->route);
	id->route = NULL;
	id->stage = UCMA_UNRESOLVED;
	ucma_queue_event(id, CM_EVENT_ADDR_ERROR, err);
}

static void finish_resolving(struct ucma_id *id)
{
	const struct route *route = id->route;
	int gid_index = port_find_gid(route->port, &route->sgid, route->ifindex);
	struct cm_id *cm = id->cm;

	if (gid_index < 0)
		return fail_resolving(id, -EADDRNOTAVAIL);
	ucma_resolve_stop(id);
	id->port = route->port;
	cm->path = ucma_path(id->port, gid_index, &route->dgid);
	if (cm_ip_is_wildcard(&cm->local.ip)) {
		cm->local.ip = cm_ip_is_loopback(&cm->remote.ip) ? cm->remote.ip : route->sgid;
		cm->local.scope = gid_is_link_local(&cm->local.ip) ? cm->path.ifindex : 0;
	}
	id->stage = UCMA_ADDR_RESOLVED;
	ucma_queue_event(id, CM_EVENT_ADDR_RESOLVED, 0);
}

void ucma_resolve_continue(struct ucma_id *id)
{
	const struct route *route = id->route;
	struct host *host = host_of(id);

	if (route->state == ROUTE_READY)
		finish_resolving(id);
	else if (route->state == ROUTE_FAILED && route->error != ETIMEDOUT)
		fail_resolving(id, -route->error);
	else if (host->now >= id->resolve_by)
		fail_resolving(id, -ETIMEDOUT);
	else
		timer_arm(host->timers, &id->resolve_timer, host->now + RESOLVE_POLL);
}

void ucma_resolve_expire(struct timer *timer)
{
	ucma_resolve_continue(container_of(timer, struct ucma_id, resolve_timer));
}

static int set_destination(struct ucma_id *id, const struct rdma_ucm_resolve_ip *in)
{
	struct sockaddr_in6 any = { .sin6_family = in->dst_addr.sin6_family };
	struct cm_addr dst;
	int err = ucma_parse_addr(&dst, &in->dst_addr);

	if (!err && id->cm->state == CM_IDLE)
		err = bind_id(id, in->src_addr.sin6_family ? &in->src_addr : &any);
	if (err)
		return err;
	if (id->cm->state != CM_BOUND || id->stage != UCMA_UNRESOLVED ||
	    id->family != any.sin6_family)
		return -EINVAL;
	/* As with a socket, the wildcard means this host. */
	if (cm_ip_is_wildcard(&dst.ip))
		dst.ip = gid_is_ipv4(&dst.ip) ? gid_from_ipv4(htonl(INADDR_LOOPBACK))
					      : gid_from_bytes(&in6addr_loopback);
	if (!gid_is_zero(&id->cm->local.ip) &&
	    gid_is_ipv4(&id->cm->local.ip) != gid_is_ipv4(&dst.ip))
		return -EINVAL;
	id->cm->remote = dst;
	return 0;
}

int ucma_resolve_addr(struct ucma_call *call)
{
	struct ucma_id *id = call->id;
	int err = ucma_events_pile_up(id) ? -ENOMEM : set_destination(id, &call->in.resolve);

	if (err)
		return err;
	err = start_resolving(id);
	/* Linux looks for the route at once, but for an RDMA device only later. */
	if (err == -ENODEV) {
		fail_resolving(id, err);
		return 0;
	}
	if (err == -ENETUNREACH)
		client_explain(ucma_client(id), "there is no route to %s",
			       gid_format(&id->cm->remote.ip).text);
	if (err)
		return err;
	id->stage = UCMA_RESOLVING;
	id->resolve_by = host_of(id)->now + max(call->in.resolve.timeout_ms * MSEC, RESOLVE_POLL);
	list_append(&call->channel->ucma->resolving, &id->resolving);
	ucma_resolve_continue(id);
	return 0;
}

/* On RoCE there is nobody to ask. */
int ucma_resolve_route(struct ucma_call *call)
{
	struct ucma_id *id = call->id;
	struct cm_path *path = &id->cm->path;

	if (id->stage != UCMA_ADDR_RESOLVED)
		return -EINVAL;
	if (!call->in.route.timeout_ms) {
		client_explain(ucma_client(id), "the timeout is 0, which Linux refuses");
		return -EINVAL;
	}
	if (!ucma_queue_event(id, CM_EVENT_ROUTE_RESOLVED, 0))
		return -ENOMEM;
	path->flow_label = cm_flow_label(id->cm);
	path->traffic_class = id->tos;
	if (id->has_ack_timeout)
		path->ack_timeout = id->ack_timeout;
	id->stage = UCMA_ROUTE_RESOLVED;
	return 0;
}

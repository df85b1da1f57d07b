// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The cache of routes, and keeping each one's Ethernet header current. */
#include "net/route.h"

#include <errno.h>
#include <linux/if_ether.h>
#include <stdlib.h>

#include "net/fib.h"
#include "net/gids.h"
#include "net/neighbour.h"
#include "net/netdev.h"
#include "wire/bytes.h"

#define ROUTES_MAX	(1U << 20)    /* more than the quotas let one user hold */
#define RESOLVE_TIMEOUT (1200 * MSEC) /* long enough for the kernel's second request */
#define ASK_INTERVAL	(1 * SEC)
#define FAILURE_HOLD	(200 * MSEC) /* for those who were waiting to hear of it */
#define LINGER		(5 * SEC)
#define TICK_PENDING	(100 * MSEC)

#define for_each_route(route, net)                                     \
	for (uint32_t bucket_ = 0; bucket_ < ROUTE_BUCKETS; bucket_++) \
		list_for_each_safe(route, &(net)->routes[bucket_], node)

static void settle(struct route *route, enum route_state state, int error)
{
	struct net *net = route->port->net;
	bool was_pending = route->state == ROUTE_PENDING;

	if (route->state != state)
		route->since = clock_now();
	__atomic_store_n(&route->state, state, __ATOMIC_RELAXED);
	route->error = error;
	if (state == ROUTE_PENDING)
		timer_arm_by(net->timers, &net->route_timer, clock_now() + TICK_PENDING);
	else if (was_pending && route->refs)
		net->ops->route_settled(net, route);
}

/* Workers read these two for every packet. */
static void set_link(struct route *route, struct port *local, struct link_header header)
{
	struct net *net = route->port->net;

	if (route->local == local && !memcmp(&route->header, &header, sizeof(header)))
		return;
	if (route->refs)
		net->ops->pause_workers(net);
	route->local = local;
	route->header = header;
	if (route->refs)
		net->ops->resume_workers(net);
}

/* Within this host, a frame has the tag of the destination's interface, as if it came by that. */
static void set_destination(struct route *route, const struct local_gid *local,
			    const uint8_t mac[ETH_ALEN])
{
	const struct netdev *netdev =
		netdev_find(route->port->net, local ? local->ifindex : route->ifindex);
	struct link_header header = { 0 };
	uint8_t *at = header.bytes + 2 * ETH_ALEN;

	memcpy(header.bytes, mac, ETH_ALEN);
	if (netdev)
		memcpy(header.bytes + ETH_ALEN, netdev->mac, ETH_ALEN);
	if (netdev && netdev->vlan_protocol) {
		push_be(&at, 2, netdev->vlan_protocol);
		push_be(&at, 2, netdev->vlan_id);
		memcpy(header.priorities, netdev->vlan_priorities, sizeof(header.priorities));
	}
	header.len = at - header.bytes;
	set_link(route, local ? local->port : NULL, header);
	settle(route, ROUTE_READY, 0);
}

static void ask(struct route *route)
{
	route->asked_at = clock_now();
	neighbour_ask(route->ifindex, &route->next_hop);
}

static void destroy(struct route *route)
{
	route->port->net->route_count--;
	list_remove(&route->node);
	free(route);
}

/* Until an answer comes, frames keep going to the last address known. */
static void update_neighbour(struct route *route, const struct neighbour *neighbour)
{
	/* Nothing asks for an unused route's neighbour, so its next user must start afresh. */
	if (!route->refs && !neighbour->known && route->state == ROUTE_READY) {
		destroy(route);
		return;
	}
	if (route->refs && (!neighbour->known || neighbour->stale) && route->state == ROUTE_READY)
		ask(route);
	if (neighbour->known)
		set_destination(route, NULL, neighbour->mac);
	else if (route->state == ROUTE_READY)
		settle(route, ROUTE_PENDING, 0);
}

/* Groups have fixed MAC addresses. A default GID holds its own, and may have no IPv6 behind it. */
static bool derive_mac(const union xroce_gid *gid, uint8_t mac[ETH_ALEN])
{
	const uint8_t *raw = gid->raw;

	if (gid_is_multicast(gid) && gid_is_ipv4(gid))
		store_be(mac, ETH_ALEN, 0x01005e000000 | (load_be(raw + 12, 4) & 0x7fffff));
	else if (gid_is_multicast(gid))
		store_be(mac, ETH_ALEN, 0x333300000000 | load_be(raw + 12, 4));
	else if (gid_is_link_local(gid) && raw[11] == 0xff && raw[12] == 0xfe)
		store_be(mac, ETH_ALEN,
			 (load_be(raw + 8, 3) ^ 0x020000) << 24 | load_be(raw + 13, 3));
	else
		return false;
	return true;
}

static int find_next_hop(struct route *route)
{
	struct net *net = route->port->net;
	struct fib_result result;
	int err;

	if (!route->port->ifindex)
		return -ENETUNREACH;
	if (gid_is_link_local(&route->dgid)) {
		route->next_hop = route->dgid;
		return 0;
	}
	/* Given an interface, the kernel takes anything to be on-link; so try its VRF first. */
	err = fib_look_up(net, &route->sgid, &route->dgid, netdev_vrf(net, route->ifindex),
			  &result);
	if (!err && !result.local && result.ifindex != route->ifindex)
		err = fib_look_up(net, &route->sgid, &route->dgid, route->ifindex, &result);
	if (err || result.ifindex != route->ifindex)
		return -ENETUNREACH;
	route->next_hop = result.next_hop;
	return 0;
}

static bool needs_neighbour(const struct route *route)
{
	const struct netdev *netdev = netdev_find(route->port->net, route->ifindex);

	return route->port->link != XROCE_LINK_UDP || !netdev || netdev->has_neighbours;
}

static void look_up(struct route *route)
{
	struct net *net = route->port->net;
	struct neighbour neighbour = { .ifindex = route->ifindex };
	struct local_gid local;
	int err;

	route->next_hop = (union xroce_gid){ 0 };
	if (port_find_local(route->port, route->ifindex, &route->dgid, &local)) {
		set_destination(route, &local, neighbour.mac);
		return;
	}
	/* On the UDP link it is the kernel that must know a unicast neighbour. */
	if ((route->port->link != XROCE_LINK_UDP || gid_is_multicast(&route->dgid)) &&
	    derive_mac(&route->dgid, neighbour.mac)) {
		set_destination(route, NULL, neighbour.mac);
		return;
	}
	err = find_next_hop(route);
	if (err) {
		set_link(route, NULL, (struct link_header){ .len = 0 });
		settle(route, ROUTE_FAILED, -err);
		return;
	}
	if (!needs_neighbour(route)) {
		route->next_hop = (union xroce_gid){ 0 };
		set_destination(route, NULL, neighbour.mac);
		return;
	}
	neighbour.addr = route->next_hop;
	neighbour_look_up(net, &neighbour);
	if (!neighbour.known || neighbour.stale)
		ask(route);
	if (neighbour.known) {
		set_destination(route, NULL, neighbour.mac);
	} else {
		set_link(route, NULL, route->header);
		settle(route, ROUTE_PENDING, 0);
	}
}

static void tick(struct timer *timer)
{
	struct net *net = container_of(timer, struct net, route_timer);
	uint64_t now = clock_now();
	bool pending = false;
	struct route *route;

	for_each_route(route, net) {
		if (!route->refs && now - route->idle_since >= LINGER) {
			destroy(route);
			continue;
		}
		if (route->state == ROUTE_PENDING && now >= route->since + RESOLVE_TIMEOUT)
			settle(route, ROUTE_FAILED, ETIMEDOUT);
		else if (route->refs && route->error == ETIMEDOUT &&
			 now >= route->asked_at + ASK_INTERVAL)
			ask(route);
		pending |= route->state == ROUTE_PENDING;
	}
	if (net->route_count)
		timer_arm_by(net->timers, timer, now + (pending ? TICK_PENDING : ASK_INTERVAL));
}

void routes_init(struct net *net)
{
	for (uint32_t i = 0; i < ROUTE_BUCKETS; i++)
		list_init(&net->routes[i]);
	timer_init(&net->route_timer, tick);
}

void routes_free(struct net *net)
{
	struct route *route;

	timer_cancel(net->timers, &net->route_timer);
	for_each_route(route, net)
		destroy(route);
}

void routes_look_up_again(struct net *net)
{
	struct route *route;

	for_each_route(route, net) {
		if (route->refs)
			look_up(route);
		else
			destroy(route);
	}
}

void routes_neighbour_changed(struct net *net, const struct nlmsghdr *msg)
{
	struct neighbour neighbour;
	struct route *route;

	if (!neighbour_parse(msg, &neighbour) || !netdev_find(net, neighbour.ifindex))
		return;
	for_each_route(route, net)
		if (route->ifindex == neighbour.ifindex &&
		    gid_equal(&route->next_hop, &neighbour.addr))
			update_neighbour(route, &neighbour);
}

static struct list *bucket_of(struct net *net, const union xroce_gid *dgid)
{
	return &net->routes[ntohl(dgid->word[3] ^ dgid->word[1]) % ROUTE_BUCKETS];
}

static struct route *find(struct port *port, const struct port_gid *source,
			  const union xroce_gid *dgid)
{
	struct route *route;

	list_for_each(route, bucket_of(port->net, dgid), node)
		if (route->port == port && route->ifindex == source->ifindex &&
		    gid_equal(&route->sgid, &source->gid) && gid_equal(&route->dgid, dgid))
			return route;
	return NULL;
}

struct route *route_cached(struct port *port, uint32_t gid_index, const union xroce_gid *dgid)
{
	return gid_index < PORT_GIDS ? find(port, &port->gids[gid_index], dgid) : NULL;
}

static struct route *find_or_create(struct port *port, const struct port_gid *source,
				    const union xroce_gid *dgid)
{
	struct route *route = find(port, source, dgid);
	struct net *net = port->net;

	if (route)
		return route;
	route = net->route_count < ROUTES_MAX ? malloc(sizeof(*route)) : NULL;
	if (!route)
		return NULL;
	*route = (struct route){ .port = port,
				 .ifindex = source->ifindex,
				 .vlan_id = source->vlan_id,
				 .sgid = source->gid,
				 .dgid = *dgid,
				 .state = ROUTE_FAILED,
				 .idle_since = clock_now() };
	list_append(bucket_of(net, dgid), &route->node);
	net->route_count++;
	timer_arm_by(net->timers, &net->route_timer, clock_now() + ASK_INTERVAL);
	return route;
}

int route_get(struct port *port, uint32_t gid_index, const union xroce_gid *dgid,
	      struct route **out)
{
	struct route *route;

	if (gid_index >= PORT_GIDS || !port->gids[gid_index].valid || gid_is_zero(dgid) ||
	    gid_is_ipv4(dgid) != gid_is_ipv4(&port->gids[gid_index].gid))
		return -EINVAL;
	route = find_or_create(port, &port->gids[gid_index], dgid);
	if (!route)
		return -ENOMEM;
	/* Nobody asks after an unused route's neighbour, which may be stale or back again. */
	if (route->state == ROUTE_FAILED
		    ? route->error != ETIMEDOUT || clock_now() - route->since >= FAILURE_HOLD
		    : !route->refs && clock_now() - route->idle_since >= ASK_INTERVAL)
		look_up(route);
	if (route->state == ROUTE_FAILED && route->error != ETIMEDOUT)
		return -route->error;
	route->refs++;
	*out = route;
	return 0;
}

void route_put(struct route *route)
{
	if (!--route->refs)
		route->idle_since = clock_now();
}

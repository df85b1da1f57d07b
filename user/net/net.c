// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Following the kernel's notifications. Any that matters leads to a fresh look at the whole. */
#include "net/net.h"

#include <errno.h>
#include <linux/rtnetlink.h>

#include "base/log.h"
#include "net/gids.h"
#include "net/netdev.h"
#include "net/route.h"

#define REFRESH_RETRY	(20 * MSEC)
#define REROUTE_PAUSE	(100 * MSEC)
#define EVENT_READS_MAX 64

struct changes {
	struct net *net;
	bool links, routes;
};

static void refresh_or_retry(struct timer *timer)
{
	struct net *net = container_of(timer, struct net, refresh_timer);
	int err = net_refresh(net);

	if (!err)
		return;
	if (err != -EINTR) /* the dump raced with another change */
		log_limited("cannot read the interfaces and their addresses: %s", strerror(-err));
	timer_arm(net->timers, timer, clock_now() + REFRESH_RETRY);
}

static void reroute(struct timer *timer)
{
	struct net *net = container_of(timer, struct net, reroute_timer);

	routes_look_up_again(net);
	net->rerouted_at = clock_now();
}

int net_open(struct net *net, const struct net_ops *ops, struct timers *timers)
{
	unsigned int groups = RTMGRP_LINK | RTMGRP_NEIGH | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
			      RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE;

	*net = (struct net){ .ops = ops, .timers = timers, .missed.fd = -1 };
	list_init(&net->netdevs);
	list_init(&net->groups);
	timer_init(&net->refresh_timer, refresh_or_retry);
	timer_init(&net->reroute_timer, reroute);
	routes_init(net);

	net->queries = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	net->events = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (!net->queries || !net->events || mnl_socket_bind(net->queries, 0, MNL_SOCKET_AUTOPID) ||
	    mnl_socket_bind(net->events, groups, MNL_SOCKET_AUTOPID))
		return -errno;
	return 0;
}

void net_close(struct net *net)
{
	timer_cancel(net->timers, &net->refresh_timer);
	timer_cancel(net->timers, &net->reroute_timer);
	routes_free(net);
	netdevs_free(&net->netdevs);
	if (net->queries)
		mnl_socket_close(net->queries);
	if (net->events)
		mnl_socket_close(net->events);
}

static int refresh(struct net *net)
{
	uint32_t links = 0, gids = 0;
	int err = netdevs_refresh(net, &links);

	if (!err)
		err = gids_refresh(net, &gids);
	for (uint32_t i = 0; i < net->port_count; i++) {
		if (gids & 1U << i)
			net->ops->gids_changed(net, &net->ports[i]);
		if (links & 1U << i)
			net->ops->link_changed(net, &net->ports[i]);
	}
	if (links || gids)
		routes_look_up_again(net);
	return err;
}

/* An interface may have gone and come back since the last look, and programs must see both. */
int net_refresh(struct net *net)
{
	return refresh(net) ?: netdevs_follow_names(net) ? refresh(net) : 0;
}

void port_read_drops(const struct port *port, __u64 drops[XROCE_DROP_REASONS])
{
	filter_read_drops(&port->filter, drops);
	for (int reason = 0; reason < XROCE_DROP_REASONS; reason++)
		drops[reason] += counter_read(&port->drops[reason]);
}

int net_event_fd(const struct net *net)
{
	return mnl_socket_get_fd(net->events);
}

static int note_event(const struct nlmsghdr *msg, void *data)
{
	const struct ifaddrmsg *addr = mnl_nlmsg_get_payload(msg);
	struct changes *changes = data;

	switch (msg->nlmsg_type) {
	case RTM_NEWLINK:
	case RTM_DELLINK:
		/* A route's header also holds its VLAN's priorities. */
		if (netdev_concerns_us(changes->net, msg))
			changes->links = changes->routes = true;
		break;
	case RTM_NEWADDR:
	case RTM_DELADDR:
		changes->links |= netdev_find(changes->net, addr->ifa_index) != NULL;
		break;
	case RTM_NEWNEIGH:
	case RTM_DELNEIGH:
		routes_neighbour_changed(changes->net, msg);
		break;
	default:
		changes->routes = true;
	}
	return MNL_CB_OK;
}

void net_handle_events(struct net *net)
{
	static uint32_t buf[8192];
	struct changes changes = { .net = net };

	for (int i = 0; i < EVENT_READS_MAX; i++) {
		ssize_t len = mnl_socket_recvfrom(net->events, buf, sizeof(buf));

		if (len < 0 && errno == EAGAIN)
			break;
		if (len < 0) /* some were lost */
			changes.links = changes.routes = true;
		else
			mnl_cb_run(buf, len, 0, 0, note_event, &changes);
	}
	if (changes.links)
		refresh_or_retry(&net->refresh_timer);
	/* A routing daemon can change thousands a second, and each look costs a query for every
	 * route. */
	if (changes.routes)
		timer_arm_by(net->timers, &net->reroute_timer, net->rerouted_at + REROUTE_PAUSE);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "net/group.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "net/netlink.h"

#define MEMBERSHIPS_MAX 2048

struct membership {
	struct list node;
	struct port *port;
	union xroce_gid group;
	int fd; /* one each, because a socket may join only a few groups */
};

static struct membership *find(const struct port *port, const union xroce_gid *group)
{
	struct membership *member;

	list_for_each(member, &port->net->groups, node)
		if (member->port == port && gid_equal(&member->group, group))
			return member;
	return NULL;
}

static int announce(struct membership *member)
{
	struct ip_mreqn v4 = { .imr_multiaddr.s_addr = member->group.word[3],
			       .imr_ifindex = member->port->ifindex };
	struct ipv6_mreq v6 = { .ipv6mr_interface = member->port->ifindex };
	int failed;

	member->fd = socket(gid_family(&member->group), SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (member->fd < 0)
		return -errno;
	memcpy(&v6.ipv6mr_multiaddr, member->group.raw, sizeof(v6.ipv6mr_multiaddr));
	if (gid_is_ipv4(&member->group))
		failed = setsockopt(member->fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &v4, sizeof(v4));
	else
		failed = setsockopt(member->fd, IPPROTO_IPV6, IPV6_ADD_MEMBERSHIP, &v6, sizeof(v6));
	return failed ? -errno : 0;
}

static void destroy(struct membership *member)
{
	struct port *port = member->port;

	list_remove(&member->node);
	port->net->group_count--;
	filter_disclaim(&port->filter, &member->group);
	if (member->fd >= 0)
		close(member->fd);
	free(member);
}

int net_join_group(struct port *port, const union xroce_gid *group)
{
	struct membership *member =
		port->net->group_count < MEMBERSHIPS_MAX ? malloc(sizeof(*member)) : NULL;
	int err;

	if (!member)
		return -ENOMEM;
	*member = (struct membership){ .port = port, .group = *group, .fd = -1 };
	list_append(&port->net->groups, &member->node);
	port->net->group_count++;
	/* A private daemon's groups never leave the host. */
	err = port->ifindex ? announce(member) : 0;
	if (!err)
		err = filter_claim(&port->filter, group);
	if (err)
		destroy(member);
	return err;
}

void net_leave_group(struct port *port, const union xroce_gid *group)
{
	struct membership *member = find(port, group);

	if (member)
		destroy(member);
}

void groups_claim(const struct port *port)
{
	struct membership *member;

	list_for_each(member, &port->net->groups, node)
		if (member->port == port)
			filter_claim(&port->filter, &member->group);
}

void groups_announce(const struct port *port)
{
	struct membership *member;

	list_for_each(member, &port->net->groups, node) {
		if (member->port != port)
			continue;
		if (member->fd >= 0)
			close(member->fd);
		if (announce(member))
			log_limited("%s: cannot join %s again: %m", port->name,
				    gid_format(&member->group).text);
	}
}

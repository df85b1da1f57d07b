// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The served interfaces and the VLAN devices above them. */
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <stdlib.h>

#include "net/internal.h"

#ifndef IFF_LOWER_UP
#define IFF_LOWER_UP 0x10000
#endif

struct dump {
	struct net *net;
	struct list links;
	struct link_state states[XROCE_MAX_DEVICES];
};

struct link *link_find(const struct net *net, int ifindex)
{
	struct link *link;

	list_for_each(link, &net->links, node)
		if (link->ifindex == ifindex)
			return link;
	return NULL;
}

const char *net_link_name(const struct net *net, int ifindex)
{
	const struct link *link = link_find(net, ifindex);

	return link ? link->name : "";
}

void links_free(struct list *links)
{
	struct link *link;

	list_for_each_safe(link, links, node)
		free(link);
	list_init(links);
}

static uint32_t u32_or_zero(const struct nlattr *attr)
{
	return attr ? mnl_attr_get_u32(attr) : 0;
}

/* The attributes of a VLAN device whose parent is in this namespace, or NULL. */
static const struct nlattr *vlan_data(const struct nlattr **attrs)
{
	const struct nlattr *kind = netlink_nested(attrs[IFLA_LINKINFO], IFLA_INFO_KIND);

	if (!kind || strcmp(mnl_attr_get_str(kind), "vlan") != 0 || attrs[IFLA_LINK_NETNSID])
		return NULL;
	return netlink_nested(attrs[IFLA_LINKINFO], IFLA_INFO_DATA);
}

/* The index of the port that an interface belongs to, or -1. A private port takes them all. */
static int port_of(const struct net *net, int ifindex, const struct nlattr **attrs)
{
	int parent = vlan_data(attrs) ? (int)u32_or_zero(attrs[IFLA_LINK]) : -1, found = -1;

	for (uint32_t i = 0; i < net->port_count; i++) {
		if (net->ports[i].ifindex == ifindex || !net->ports[i].ifindex)
			return i;
		if (net->ports[i].ifindex == parent)
			found = i;
	}
	return found;
}

bool link_concerns_us(const struct net *net, const struct nlmsghdr *msg)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attrs[IFLA_MAX + 1] = { 0 };

	netlink_attrs(msg, sizeof(*info), attrs, IFLA_MAX);
	return port_of(net, info->ifi_index, attrs) >= 0 || link_find(net, info->ifi_index);
}

static uint32_t program_of(const struct nlattr **attrs)
{
	return u32_or_zero(netlink_nested(attrs[IFLA_XDP], IFLA_XDP_PROG_ID));
}

static int take_program(const struct nlmsghdr *msg, void *id)
{
	const struct nlattr *attrs[IFLA_MAX + 1] = { 0 };

	netlink_attrs(msg, sizeof(struct ifinfomsg), attrs, IFLA_MAX);
	*(uint32_t *)id = program_of(attrs);
	return MNL_CB_OK;
}

uint32_t port_query_program(const struct port *port)
{
	uint32_t buf[NETLINK_REQUEST_SIZE / 4], id = port->link.xdp_prog_id;
	struct ifinfomsg which = { .ifi_index = port->ifindex };

	netlink_query(port->net, netlink_begin(buf, RTM_GETLINK, 0, &which, sizeof(which)),
		      take_program, &id);
	return id;
}

static void read_state(struct link_state *state, const struct link *link,
		       const struct ifinfomsg *info, const struct nlattr **attrs)
{
	memcpy(state->name, link->name, sizeof(state->name));
	memcpy(state->mac, link->mac, sizeof(state->mac));
	state->present = true;
	/* IFF_RUNNING follows the carrier up to a second late. */
	state->running = info->ifi_flags & IFF_UP && info->ifi_flags & IFF_LOWER_UP;
	state->mtu = u32_or_zero(attrs[IFLA_MTU]);
	state->xdp_prog_id = program_of(attrs);
}

static int add_link(const struct nlmsghdr *msg, void *data)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attrs[IFLA_MAX + 1] = { 0 }, *id, *protocol;
	struct dump *dump = data;
	struct link *link;
	int index;

	netlink_attrs(msg, sizeof(*info), attrs, IFLA_MAX);
	index = port_of(dump->net, info->ifi_index, attrs);
	if (index < 0 || !attrs[IFLA_IFNAME])
		return MNL_CB_OK;
	link = calloc(1, sizeof(*link));
	if (!link)
		return MNL_CB_ERROR;
	list_append(&dump->links, &link->node);
	link->port = &dump->net->ports[index];
	link->ifindex = info->ifi_index;
	snprintf(link->name, sizeof(link->name), "%s", mnl_attr_get_str(attrs[IFLA_IFNAME]));
	if (attrs[IFLA_ADDRESS] && mnl_attr_get_payload_len(attrs[IFLA_ADDRESS]) == ETH_ALEN)
		memcpy(link->mac, mnl_attr_get_payload(attrs[IFLA_ADDRESS]), ETH_ALEN);

	id = netlink_nested(vlan_data(attrs), IFLA_VLAN_ID);
	protocol = netlink_nested(vlan_data(attrs), IFLA_VLAN_PROTOCOL);
	if (link->ifindex == link->port->ifindex) {
		read_state(&dump->states[index], link, info, attrs);
	} else if (id) {
		link->vlan_id = mnl_attr_get_u16(id);
		link->vlan_protocol = protocol ? ntohs(mnl_attr_get_u16(protocol)) : ETH_P_8021Q;
	}
	return MNL_CB_OK;
}

static bool same_state(const struct link_state *a, const struct link_state *b)
{
	return a->present == b->present && a->running == b->running && a->mtu == b->mtu &&
	       a->xdp_prog_id == b->xdp_prog_id && !strcmp(a->name, b->name) &&
	       !memcmp(a->mac, b->mac, sizeof(a->mac));
}

int links_refresh(struct net *net, uint32_t *changed)
{
	uint32_t buf[NETLINK_REQUEST_SIZE / 4];
	struct ifinfomsg all = { .ifi_family = AF_UNSPEC };
	struct dump dump = { .net = net };
	struct link *link;
	int err;

	list_init(&dump.links);
	err = netlink_query(net, netlink_begin(buf, RTM_GETLINK, NLM_F_DUMP, &all, sizeof(all)),
			    add_link, &dump);
	if (err) {
		links_free(&dump.links);
		return err;
	}
	links_free(&net->links);
	list_for_each_safe(link, &dump.links, node)
		list_append(&net->links, &link->node);

	for (uint32_t i = 0; i < net->port_count; i++) {
		struct port *port = &net->ports[i];

		if (!port->ifindex || same_state(&port->link, &dump.states[i]))
			continue;
		if (dump.states[i].present)
			port->link = dump.states[i];
		else if (port->link.present)
			port->link.present = port->link.running = false;
		else
			continue;
		*changed |= 1U << i;
	}
	return 0;
}

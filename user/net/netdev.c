// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "net/netdev.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/if_ether.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "net/group.h"

#ifndef IFF_LOWER_UP
#define IFF_LOWER_UP 0x10000
#endif

struct dump {
	struct net *net;
	struct list netdevs;
	struct netdev_state states[XROCE_MAX_DEVICES];
};

struct netdev *netdev_find(const struct net *net, int ifindex)
{
	struct netdev *netdev;

	list_for_each(netdev, &net->netdevs, node)
		if (netdev->ifindex == ifindex)
			return netdev;
	return NULL;
}

int netdev_vrf(const struct net *net, int ifindex)
{
	const struct netdev *netdev = netdev_find(net, ifindex);

	return netdev ? netdev->vrf : 0;
}

const char *netdev_name(const struct net *net, int ifindex)
{
	const struct netdev *netdev = netdev_find(net, ifindex);

	return netdev ? netdev->name : "";
}

int netdev_ethtool(const struct net *net, const char name[IF_NAMESIZE], void *command)
{
	struct ifreq request = { .ifr_data = command };

	memcpy(request.ifr_name, name, sizeof(request.ifr_name));
	return ioctl(mnl_socket_get_fd(net->events), SIOCETHTOOL, &request) ? -errno : 0;
}

uint32_t netdev_path_mtu(const struct port *port, int ifindex, uint32_t header_room)
{
	const struct netdev *netdev = port->ifindex ? netdev_find(port->net, ifindex) : NULL;
	uint32_t mtu = max(port->active_mtu, XROCE_MIN_MTU);

	return netdev ? min(mtu, path_mtu_within(netdev->mtu, header_room)) : mtu;
}

void netdevs_free(struct list *netdevs)
{
	struct netdev *netdev;

	list_for_each_safe(netdev, netdevs, node)
		free(netdev);
	list_init(netdevs);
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

static int vrf_of(const struct nlattr **attrs)
{
	const struct nlattr *kind = netlink_nested(attrs[IFLA_LINKINFO], IFLA_INFO_SLAVE_KIND);

	return kind && !strcmp(mnl_attr_get_str(kind), "vrf") ? u32_or_zero(attrs[IFLA_MASTER]) : 0;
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

bool netdev_concerns_us(const struct net *net, const struct nlmsghdr *msg)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attrs[IFLA_MAX + 1] = { 0 };

	for (uint32_t i = 0; i < net->port_count; i++)
		if (!net->ports[i].netdev.present)
			return true;
	netlink_attrs(msg, sizeof(*info), attrs, IFLA_MAX);
	return port_of(net, info->ifi_index, attrs) >= 0 || netdev_find(net, info->ifi_index);
}

static uint32_t program_of(const struct nlattr **attrs)
{
	return u32_or_zero(netlink_nested(attrs[IFLA_XDP], IFLA_XDP_PROG_ID));
}

static int take_link(const struct nlmsghdr *msg, void *data)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attrs[IFLA_MAX + 1] = { 0 };
	struct link_query *query = data;

	netlink_attrs(msg, sizeof(*info), attrs, IFLA_MAX);
	query->ifindex = info->ifi_index;
	query->xdp_prog_id = program_of(attrs);
	if (attrs[IFLA_IFNAME])
		snprintf(query->name, sizeof(query->name), "%s",
			 mnl_attr_get_str(attrs[IFLA_IFNAME]));
	return MNL_CB_OK;
}

struct link_query netdev_query(struct net *net, int ifindex, const char *name)
{
	uint32_t buf[NETLINK_REQUEST_SIZE / 4];
	struct ifinfomsg which = { .ifi_index = ifindex };
	struct nlmsghdr *msg = netlink_begin(buf, RTM_GETLINK, 0, &which, sizeof(which));
	struct link_query query = { .name = "?" };

	if (name)
		mnl_attr_put_strz(msg, IFLA_IFNAME, name);
	netlink_query(net, msg, take_link, &query);
	return query;
}

uint32_t port_query_program(const struct port *port)
{
	struct link_query query = netdev_query(port->net, port->ifindex, NULL);

	return query.ifindex ? query.xdp_prog_id : port->netdev.xdp_prog_id;
}

/* Linux makes a socket priority of an IPv4 ToS, and a VLAN's egress map makes a PCP of that. */
static void read_priorities(struct netdev *netdev, const struct nlattr *egress_map)
{
	static const uint32_t of_class[TOS_CLASSES] = { TC_PRIO_BESTEFFORT, TC_PRIO_BULK,
							TC_PRIO_INTERACTIVE,
							TC_PRIO_INTERACTIVE_BULK };
	const struct nlattr *attr;

	if (!egress_map)
		return;
	mnl_attr_for_each_nested(attr, egress_map) {
		const struct ifla_vlan_qos_mapping *mapping = mnl_attr_get_payload(attr);

		for (int i = 0; i < TOS_CLASSES; i++)
			if (mnl_attr_get_payload_len(attr) == sizeof(*mapping) &&
			    mapping->from == of_class[i])
				netdev->vlan_priorities[i] = mapping->to;
	}
}

/* A bond, a bridge or a veth keeps the tag beside the frame, as a NIC with that offload does. */
static bool hides_tags(const struct netdev *netdev, const struct nlattr **attrs)
{
	struct ethtool_value flags = { .cmd = ETHTOOL_GFLAGS };

	return netlink_nested(attrs[IFLA_LINKINFO], IFLA_INFO_KIND) ||
	       netdev_ethtool(netdev->port->net, netdev->name, &flags) ||
	       flags.data & ETH_FLAG_RXVLAN;
}

static void read_state(struct netdev_state *state, const struct netdev *netdev,
		       const struct ifinfomsg *info, const struct nlattr **attrs)
{
	memcpy(state->name, netdev->name, sizeof(state->name));
	memcpy(state->mac, netdev->mac, sizeof(state->mac));
	state->present = true;
	/* IFF_RUNNING follows the carrier up to a second late. */
	state->running = info->ifi_flags & IFF_UP && info->ifi_flags & IFF_LOWER_UP;
	state->hides_tags |= hides_tags(netdev, attrs);
	state->mtu = netdev->mtu;
	state->rx_queues = u32_or_zero(attrs[IFLA_NUM_RX_QUEUES]);
	state->xdp_prog_id = program_of(attrs);
}

static int add_netdev(const struct nlmsghdr *msg, void *data)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attrs[IFLA_MAX + 1] = { 0 }, *id, *protocol;
	struct dump *dump = data;
	struct netdev *netdev;
	int index;

	netlink_attrs(msg, sizeof(*info), attrs, IFLA_MAX);
	index = port_of(dump->net, info->ifi_index, attrs);
	if (index < 0 || !attrs[IFLA_IFNAME])
		return MNL_CB_OK;
	netdev = calloc(1, sizeof(*netdev));
	if (!netdev)
		return MNL_CB_ERROR;
	list_append(&dump->netdevs, &netdev->node);
	netdev->port = &dump->net->ports[index];
	netdev->ifindex = info->ifi_index;
	netdev->mtu = u32_or_zero(attrs[IFLA_MTU]);
	netdev->vrf = vrf_of(attrs);
	netdev->has_neighbours = !(info->ifi_flags & (IFF_NOARP | IFF_POINTOPOINT | IFF_LOOPBACK));
	snprintf(netdev->name, sizeof(netdev->name), "%s", mnl_attr_get_str(attrs[IFLA_IFNAME]));
	if (attrs[IFLA_ADDRESS] && mnl_attr_get_payload_len(attrs[IFLA_ADDRESS]) == ETH_ALEN)
		memcpy(netdev->mac, mnl_attr_get_payload(attrs[IFLA_ADDRESS]), ETH_ALEN);

	id = netlink_nested(vlan_data(attrs), IFLA_VLAN_ID);
	protocol = netlink_nested(vlan_data(attrs), IFLA_VLAN_PROTOCOL);
	if (netdev->ifindex == netdev->port->ifindex) {
		read_state(&dump->states[index], netdev, info, attrs);
	} else if (id) {
		netdev->vlan_id = mnl_attr_get_u16(id);
		netdev->vlan_protocol = protocol ? ntohs(mnl_attr_get_u16(protocol)) : ETH_P_8021Q;
		/* That offload is another, which the flags do not show. */
		dump->states[index].hides_tags |= netdev->vlan_protocol == ETH_P_8021AD;
		read_priorities(netdev, netlink_nested(vlan_data(attrs), IFLA_VLAN_EGRESS_QOS));
	}
	return MNL_CB_OK;
}

static bool same_state(const struct netdev_state *a, const struct netdev_state *b)
{
	return a->present == b->present && a->running == b->running && a->mtu == b->mtu &&
	       a->hides_tags == b->hides_tags && a->xdp_prog_id == b->xdp_prog_id &&
	       !strcmp(a->name, b->name) && !memcmp(a->mac, b->mac, sizeof(a->mac));
}

int netdevs_refresh(struct net *net, uint32_t *changed)
{
	uint32_t buf[NETLINK_REQUEST_SIZE / 4];
	struct ifinfomsg all = { .ifi_family = AF_UNSPEC };
	struct dump dump = { .net = net };
	struct netdev *netdev;
	int err;

	list_init(&dump.netdevs);
	err = netlink_query(net, netlink_begin(buf, RTM_GETLINK, NLM_F_DUMP, &all, sizeof(all)),
			    add_netdev, &dump);
	if (err) {
		netdevs_free(&dump.netdevs);
		return err;
	}
	netdevs_free(&net->netdevs);
	list_for_each_safe(netdev, &dump.netdevs, node)
		list_append(&net->netdevs, &netdev->node);

	for (uint32_t i = 0; i < net->port_count; i++) {
		struct port *port = &net->ports[i];

		if (!port->ifindex || same_state(&port->netdev, &dump.states[i]))
			continue;
		if (dump.states[i].present)
			port->netdev = dump.states[i];
		else if (port->netdev.present)
			port->netdev.present = port->netdev.running = false;
		else
			continue;
		*changed |= 1U << i;
	}
	return 0;
}

bool netdevs_follow_names(struct net *net)
{
	bool found = false;

	for (struct port *port = net->ports; port < net->ports + net->port_count; port++) {
		int ifindex = port->netdev.present ? 0 : netdev_query(net, 0, port->ifname).ifindex;
		const struct netdev *served = netdev_find(net, ifindex);

		if (!ifindex || (served && served->port->ifindex == ifindex))
			continue;
		net->ops->pause_workers(net);
		port->ifindex = ifindex;
		/* The GUID stays, because librdmacm would never find a device with another. */
		memset(port->gids, 0, sizeof(port->gids));
		net->ops->resume_workers(net);
		groups_announce(port);
		found = true;
	}
	return found;
}

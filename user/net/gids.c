// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "net/gids.h"

#include <errno.h>
#include <linux/rtnetlink.h>

#include "base/log.h"
#include "net/group.h"
#include "net/netdev.h"
#include "wire/bytes.h"

struct addresses {
	struct port_gid list[PORT_GIDS];
	uint32_t count;
	bool has_link_local;
};

struct dump {
	struct net *net;
	struct addresses ports[XROCE_MAX_DEVICES];
};

int port_find_gid(const struct port *port, const union xroce_gid *gid, int ifindex)
{
	for (int i = 0; i < PORT_GIDS; i++)
		if (port->gids[i].valid && gid_equal(&port->gids[i].gid, gid) &&
		    (!ifindex || port->gids[i].ifindex == ifindex))
			return i;
	return -1;
}

int port_receiving_gid(const struct port *port, const struct flow *flow)
{
	for (int i = 0; i < PORT_GIDS; i++)
		if (port->gids[i].valid && gid_equal(&port->gids[i].gid, &flow->dgid) &&
		    port->gids[i].vlan_id == flow->vlan_id)
			return i;
	return flow->vlan_id || port->sees_tags ? -1 : port_find_gid(port, &flow->dgid, 0);
}

bool port_find_local(struct port *from, int ifindex, const union xroce_gid *gid,
		     struct local_gid *found)
{
	struct net *net = from->net;

	*found = (struct local_gid){ from, ifindex };
	if (port_find_gid(from, gid, ifindex) >= 0)
		return true;
	for (uint32_t i = 0; i < net->port_count; i++) {
		found->port = &net->ports[(from->index + i) % net->port_count];
		for (const struct port_gid *entry = found->port->gids;
		     entry < found->port->gids + PORT_GIDS; entry++) {
			found->ifindex = entry->ifindex;
			if (entry->valid && gid_equal(&entry->gid, gid) &&
			    (!from->ifindex ||
			     netdev_vrf(net, entry->ifindex) == netdev_vrf(net, ifindex)))
				return true;
		}
	}
	return false;
}

struct port *net_find_address(struct net *net, const union xroce_gid *gid, int ifindex,
			      int *gid_index)
{
	for (uint32_t i = 0; i < net->port_count; i++) {
		*gid_index = port_find_gid(&net->ports[i], gid, ifindex);
		if (*gid_index >= 0)
			return &net->ports[i];
	}
	return NULL;
}

static void add(struct addresses *found, const union xroce_gid *gid, int ifindex, uint16_t vlan_id)
{
	for (uint32_t i = 0; i < found->count; i++)
		if (gid_equal(&found->list[i].gid, gid) && found->list[i].ifindex == ifindex)
			return;
	if (found->count < PORT_GIDS)
		found->list[found->count++] = (struct port_gid){ *gid, true, ifindex, vlan_id };
	else
		log_limited("the GID table is full, so %s has no GID", gid_format(gid).text);
}

/* The default GID stands in for a link-local address until the interface has a real one. */
static void add_defaults(const struct port *port, struct addresses *found)
{
	union xroce_gid gid = { .raw = { 0xfe, 0x80 } },
			loopback = gid_from_ipv4(htonl(INADDR_LOOPBACK));

	if (!port->netdev.present)
		return;
	memcpy(gid.raw + 8, &port->guid, sizeof(port->guid));
	add(found, &gid, port->ifindex ? port->ifindex : LOOPBACK_IFINDEX, 0);
	if (!port->ifindex)
		add(found, &loopback, LOOPBACK_IFINDEX, 0);
}

static int add_address(const struct nlmsghdr *msg, void *data)
{
	const struct ifaddrmsg *info = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attrs[IFA_MAX + 1] = { 0 };
	struct dump *dump = data;
	const struct netdev *netdev = netdev_find(dump->net, info->ifa_index);
	struct addresses *found;
	union xroce_gid gid;

	netlink_attrs(msg, sizeof(*info), attrs, IFA_MAX);
	if (!netdev || info->ifa_flags & IFA_F_DADFAILED ||
	    !netlink_get_address(attrs[IFA_LOCAL] ? attrs[IFA_LOCAL] : attrs[IFA_ADDRESS], &gid))
		return MNL_CB_OK;
	found = &dump->ports[netdev->port->index];
	if (gid_is_link_local(&gid) && netdev->ifindex == netdev->port->ifindex &&
	    !found->has_link_local) {
		found->list[0].gid = gid;
		found->has_link_local = true;
	} else {
		add(found, &gid, netdev->ifindex, netdev->vlan_id);
	}
	return MNL_CB_OK;
}

static int former_slot(const struct port_gid *table, const struct port_gid *address)
{
	for (int i = 1; i < PORT_GIDS; i++)
		if (gid_equal(&table[i].gid, &address->gid) && table[i].ifindex == address->ifindex)
			return i;
	return -1;
}

/* GID 1 for IPv4 if it is vacant; else a slot never used; else any. There always is one. */
static int free_slot(const struct port_gid *table, const union xroce_gid *gid)
{
	int vacant = 0;

	if (gid_is_ipv4(gid) && !table[1].valid)
		return 1;
	for (int i = 1; i < PORT_GIDS; i++) {
		if (gid_is_zero(&table[i].gid))
			return i;
		if (!vacant && !table[i].valid)
			vacant = i;
	}
	return vacant;
}

static void assign(struct port_gid *table, const struct addresses *found)
{
	for (int i = 0; i < PORT_GIDS; i++)
		table[i].valid = false;
	if (found->count)
		table[0] = found->list[0];
	for (uint32_t i = 1; i < found->count; i++)
		if (former_slot(table, &found->list[i]) > 0)
			table[former_slot(table, &found->list[i])].valid = true;
	for (uint32_t i = 1; i < found->count; i++) {
		int slot = former_slot(table, &found->list[i]);

		if (slot < 0)
			table[free_slot(table, &found->list[i].gid)] = found->list[i];
	}
}

static void set_table(struct port *port, const struct port_gid *table)
{
	struct port_gid old[PORT_GIDS];

	memcpy(old, port->gids, sizeof(old));
	port->net->ops->pause_workers(port->net);
	memcpy(port->gids, table, sizeof(port->gids));
	port->net->ops->resume_workers(port->net);
	for (int i = 0; i < PORT_GIDS; i++)
		if (old[i].valid && port_find_gid(port, &old[i].gid, 0) < 0)
			filter_disclaim(&port->filter, &old[i].gid);
	port_claim_addresses(port);
}

static bool update(struct port *port, const struct addresses *found)
{
	bool changed = false, sees_tags = false;
	struct port_gid table[PORT_GIDS];

	memcpy(table, port->gids, sizeof(table));
	assign(table, found);
	for (int i = 0; i < PORT_GIDS; i++) {
		const struct port_gid *old = &port->gids[i], *now = &table[i];

		changed |= old->valid != now->valid || !gid_equal(&old->gid, &now->gid) ||
			   old->ifindex != now->ifindex;
		sees_tags |= now->valid && now->vlan_id;
	}
	sees_tags &= port->link == XROCE_LINK_UDP || !port->netdev.hides_tags;
	if (port->sees_tags != sees_tags)
		PORT_SET(port, sees_tags, sees_tags);
	if (changed)
		set_table(port, table);
	return changed;
}

void port_claim_addresses(const struct port *port)
{
	for (int i = 0; i < PORT_GIDS; i++)
		if (port->gids[i].valid && filter_claim(&port->filter, &port->gids[i].gid))
			log_limited("%s: cannot tell the XDP program about %s", port->name,
				    gid_format(&port->gids[i].gid).text);
	groups_claim(port);
}

/* The modified EUI-64 of the first MAC address seen. Programs take it for the device's identity. */
static void choose_guid(struct port *port)
{
	const uint8_t *mac = port->netdev.mac;
	uint8_t guid[] = { mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5] };
	uint64_t seed = clock_now();

	/* A tunnel has no MAC address. */
	if (!load_be(mac, sizeof(port->netdev.mac)))
		store_be(guid + 5, 3, prng_next(&seed));
	if (!port->guid && port->netdev.present)
		memcpy(&port->guid, guid, sizeof(guid));
}

int gids_refresh(struct net *net, uint32_t *changed)
{
	uint32_t buf[NETLINK_REQUEST_SIZE / 4];
	struct ifaddrmsg all = { .ifa_family = AF_UNSPEC }; /* the kernel lists IPv4 first */
	struct dump dump = { .net = net };
	int err;

	for (uint32_t i = 0; i < net->port_count; i++) {
		choose_guid(&net->ports[i]);
		add_defaults(&net->ports[i], &dump.ports[i]);
	}
	err = netlink_query(net, netlink_begin(buf, RTM_GETADDR, NLM_F_DUMP, &all, sizeof(all)),
			    add_address, &dump);
	for (uint32_t i = 0; !err && i < net->port_count; i++)
		*changed |= update(&net->ports[i], &dump.ports[i]) << i;
	return err;
}

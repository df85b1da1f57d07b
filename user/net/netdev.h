/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The served interfaces and the VLAN devices above them. */
#ifndef XROCE_NET_NETDEV_H
#define XROCE_NET_NETDEV_H

#include "net/netlink.h"

/* An interface whose addresses are a port's GIDs: the port's own, or a VLAN device above it. */
struct netdev {
	struct list node;
	struct port *port;
	int ifindex;
	char name[IF_NAMESIZE];
	uint8_t mac[6];
	uint32_t mtu;
	int vrf;			 /* the ifindex of the one that it is in, or 0 */
	bool has_neighbours;		 /* a tunnel has none */
	uint16_t vlan_protocol, vlan_id; /* the protocol is 0 on the port's own */
	uint8_t vlan_priorities[TOS_CLASSES];
};

struct netdev *netdev_find(const struct net *net, int ifindex);
/* Whether a link message could matter to a port. */
bool netdev_concerns_us(const struct net *net, const struct nlmsghdr *msg);
/* Sets a bit in *changed for each port whose link is not as it was. */
int netdevs_refresh(struct net *net, uint32_t *changed);
/* Give each port whose interface is gone the one that now has its name. Returns whether any was. */
bool netdevs_follow_names(struct net *net);
void netdevs_free(struct list *netdevs);

struct link_query {
	int ifindex; /* 0 if there is no such interface, and the name is then "?" */
	char name[IF_NAMESIZE];
	uint32_t xdp_prog_id;
};

/* Ask the kernel about any interface: by its index or, if that is 0, by its name. */
struct link_query netdev_query(struct net *net, int ifindex, const char *name);
/* Ask the kernel which XDP program a port has now; BPF links come and go unannounced. */
uint32_t port_query_program(const struct port *port);

/* One of the ETHTOOL_G* commands. Returns 0 or -errno. */
int netdev_ethtool(const struct net *net, const char name[IF_NAMESIZE], void *command);

/* The largest path MTU that a port's GIDs on one interface can use, given room for the headers. */
uint32_t netdev_path_mtu(const struct port *port, int ifindex, uint32_t header_room);

/* The VRF that a GID's interface is in, or 0. */
int netdev_vrf(const struct net *net, int ifindex);
/* The name of a GID's interface, or "" if it is gone. */
const char *netdev_name(const struct net *net, int ifindex);

#endif

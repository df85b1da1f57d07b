// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/lab/network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/lab/namespaces.h"

#define BRIDGE_NAME   "br0"
#define PREFIX_LENGTH 24
/* Enough for path MTU 4096. */
#define MTU 9000

union message {
	struct nlmsghdr head;
	char bytes[1024];
};

static void *begin(union message *message, uint16_t type, size_t header_size)
{
	mnl_nlmsg_put_header(message);
	message->head.nlmsg_type = type;
	message->head.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE;
	return mnl_nlmsg_put_extra_header(&message->head, header_size);
}

/* Sets errno if it fails. */
static bool submit(struct mnl_socket *netlink, union message *message)
{
	ssize_t len = mnl_socket_sendto(netlink, message, message->head.nlmsg_len);

	if (len >= 0)
		len = mnl_socket_recvfrom(netlink, message, sizeof(*message));
	return len >= 0 && mnl_cb_run(message, len, 0, 0, NULL, NULL) != MNL_CB_ERROR;
}

/* A request that sets an interface up, and creates it if it names a kind. */
static struct nlmsghdr *begin_link(union message *message, const char *name)
{
	struct ifinfomsg *link = begin(message, RTM_NEWLINK, sizeof(*link));

	link->ifi_flags = link->ifi_change = IFF_UP;
	mnl_attr_put_strz(&message->head, IFLA_IFNAME, name);
	return &message->head;
}

static void put_mac(struct nlmsghdr *head, uint16_t type, unsigned int host)
{
	const uint8_t mac[ETH_ALEN] = { 0x02, 0, 192, 0, 2, host };

	mnl_attr_put(head, type, sizeof(mac), mac);
}

static bool add_bridge(struct mnl_socket *netlink)
{
	union message message;
	struct nlmsghdr *head = begin_link(&message, BRIDGE_NAME);
	struct nlattr *info = mnl_attr_nest_start(head, IFLA_LINKINFO);

	mnl_attr_put_strz(head, IFLA_INFO_KIND, "bridge");
	mnl_attr_nest_end(head, info);
	return submit(netlink, &message);
}

/* The peer goes to this process's namespace. */
static bool add_veth(const struct bridge *bridge, unsigned int host)
{
	struct nlattr *info, *data, *peer;
	union message message;
	struct nlmsghdr *head;
	char name[IF_NAMESIZE];

	snprintf(name, sizeof(name), "h%u", host);
	head = begin_link(&message, name);
	mnl_attr_put_u32(head, IFLA_MTU, MTU);
	mnl_attr_put_u32(head, IFLA_MASTER, bridge->ifindex);
	info = mnl_attr_nest_start(head, IFLA_LINKINFO);
	mnl_attr_put_strz(head, IFLA_INFO_KIND, "veth");
	data = mnl_attr_nest_start(head, IFLA_INFO_DATA);
	peer = mnl_attr_nest_start(head, VETH_INFO_PEER);
	mnl_nlmsg_put_extra_header(head, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(head, IFLA_IFNAME, LAB_INTERFACE);
	mnl_attr_put_u32(head, IFLA_MTU, MTU);
	mnl_attr_put_u32(head, IFLA_NET_NS_PID, getpid());
	put_mac(head, IFLA_ADDRESS, host);
	mnl_attr_nest_end(head, peer);
	mnl_attr_nest_end(head, data);
	mnl_attr_nest_end(head, info);
	return submit(bridge->netlink, &message);
}

static bool set_up(struct mnl_socket *netlink, const char *name)
{
	union message message;

	begin_link(&message, name);
	return submit(netlink, &message);
}

static bool add_address(struct mnl_socket *netlink, unsigned int ifindex, unsigned int host)
{
	union message message;
	struct ifaddrmsg *address = begin(&message, RTM_NEWADDR, sizeof(*address));

	*address = (struct ifaddrmsg){ .ifa_family = AF_INET,
				       .ifa_prefixlen = PREFIX_LENGTH,
				       .ifa_index = ifindex };
	mnl_attr_put_u32(&message.head, IFA_LOCAL, htonl(LAB_SUBNET_BITS | host));
	mnl_attr_put_u32(&message.head, IFA_BROADCAST, htonl(LAB_SUBNET_BITS | UINT8_MAX));
	return submit(netlink, &message);
}

/*
 * All namespaces share one limit on the neighbours that ARP finds, by default 1,024, which 33 hosts
 * would exceed. Permanent ones do not count.
 */
static bool add_neighbour(struct mnl_socket *netlink, unsigned int ifindex, unsigned int host)
{
	union message message;
	struct ndmsg *neighbour = begin(&message, RTM_NEWNEIGH, sizeof(*neighbour));

	*neighbour = (struct ndmsg){ .ndm_family = AF_INET,
				     .ndm_ifindex = ifindex,
				     .ndm_state = NUD_PERMANENT };
	mnl_attr_put_u32(&message.head, NDA_DST, htonl(LAB_SUBNET_BITS | host));
	put_mac(&message.head, NDA_LLADDR, host);
	return submit(netlink, &message);
}

static bool configure_host(struct mnl_socket *netlink, unsigned int host, unsigned int host_count)
{
	unsigned int ifindex = if_nametoindex(LAB_INTERFACE);
	bool done = set_up(netlink, "lo") && set_up(netlink, LAB_INTERFACE) &&
		    add_address(netlink, ifindex, host);

	for (unsigned int other = 1; done && other <= host_count; other++)
		done = other == host || add_neighbour(netlink, ifindex, other);
	return done;
}

static const char *module_hint(void)
{
	return errno == EOPNOTSUPP ? "; a lab needs the kernel modules bridge and veth" : "";
}

bool bridge_create(struct bridge *bridge)
{
	/* Its ports need no addresses. This fails where there is no IPv6. */
	write_file("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
	bridge->netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	if (bridge->netlink && add_bridge(bridge->netlink) &&
	    (bridge->ifindex = if_nametoindex(BRIDGE_NAME)))
		return true;
	log_line("cannot make the lab's bridge: %m%s", module_hint());
	return false;
}

bool bridge_connect_host(const struct bridge *bridge, unsigned int host, unsigned int host_count)
{
	struct mnl_socket *netlink;
	bool done;

	/* GID 0, the link-local address, is otherwise unusable for the first second or two. */
	write_file("/proc/sys/net/ipv6/conf/default/accept_dad", "0");
	netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	done = netlink && add_veth(bridge, host) && configure_host(netlink, host, host_count);
	if (!done)
		log_line("cannot connect h%u to the lab's bridge: %m%s", host, module_hint());
	if (netlink)
		mnl_socket_close(netlink);
	return done;
}

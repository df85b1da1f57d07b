// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/doctor/nic.h"

#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/doctor/file.h"

#define NETDEV_CMD_DEV_GET	  1
#define NETDEV_A_DEV_IFINDEX	  1
#define NETDEV_A_DEV_XDP_FEATURES 3

/* A generic netlink request with one attribute, of whose reply one attribute is wanted. */
struct question {
	uint16_t family, given, wanted;
	uint8_t command;
	const void *value;
	size_t value_len;
};

static bool ask(struct mnl_socket *nl, const struct question *q, void *answer, size_t answer_len)
{
	char buf[8192] __attribute__((aligned(8))) = {};
	struct nlmsghdr *msg = mnl_nlmsg_put_header(buf);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(msg, sizeof(*genl));
	struct nlattr *attr;
	ssize_t len;

	msg->nlmsg_type = q->family;
	msg->nlmsg_flags = NLM_F_REQUEST;
	*genl = (struct genlmsghdr){ .cmd = q->command, .version = 1 };
	mnl_attr_put(msg, q->given, q->value_len, q->value);
	if (mnl_socket_sendto(nl, msg, msg->nlmsg_len) < 0)
		return false;
	len = mnl_socket_recvfrom(nl, buf, sizeof(buf));
	if (len < 0 || !mnl_nlmsg_ok(msg, len) || msg->nlmsg_type != q->family)
		return false;
	for (attr = mnl_nlmsg_get_payload_offset(msg, sizeof(*genl));
	     mnl_attr_ok(attr, (char *)mnl_nlmsg_get_payload_tail(msg) - (char *)attr);
	     attr = mnl_attr_next(attr)) {
		if (mnl_attr_get_type(attr) == q->wanted &&
		    mnl_attr_get_payload_len(attr) == answer_len) {
			memcpy(answer, mnl_attr_get_payload(attr), answer_len);
			return true;
		}
	}
	return false;
}

static bool read_xdp_features(uint32_t ifindex, uint64_t *features)
{
	const struct question family = {
		GENL_ID_CTRL, CTRL_ATTR_FAMILY_NAME, CTRL_ATTR_FAMILY_ID, CTRL_CMD_GETFAMILY,
		"netdev",     sizeof("netdev")
	};
	struct question device = {
		0,	  NETDEV_A_DEV_IFINDEX, NETDEV_A_DEV_XDP_FEATURES, NETDEV_CMD_DEV_GET,
		&ifindex, sizeof(ifindex)
	};
	struct mnl_socket *nl = mnl_socket_open(NETLINK_GENERIC);
	bool known;

	if (!nl)
		return false;
	known = ask(nl, &family, &device.family, sizeof(device.family)) &&
		ask(nl, &device, features, sizeof(*features));
	mnl_socket_close(nl);
	return known;
}

/* Also on an alias such as eth0:1, or on a VLAN with the usual name, such as eth0.5. */
static bool has_address(const char *name)
{
	size_t len = strlen(name);
	struct ifaddrs *list;
	bool found = false;

	if (getifaddrs(&list))
		return false;
	for (const struct ifaddrs *a = list; a; a = a->ifa_next)
		if (a->ifa_addr && !strncmp(a->ifa_name, name, len) &&
		    strchr(":.", a->ifa_name[len]))
			found |= a->ifa_addr->sa_family == AF_INET ||
				 a->ifa_addr->sa_family == AF_INET6;
	freeifaddrs(list);
	return found;
}

/* With RoCE switched off, a NIC may keep its RDMA device, but has no default GID of this type. */
static bool has_roce_engine(const char *name)
{
	char pattern[128], type[16];
	bool has = false;
	glob_t found;

	snprintf(pattern, sizeof(pattern),
		 "/sys/class/net/%s/device/infiniband/*/ports/*/gid_attrs/types/[01]", name);
	if (glob(pattern, 0, NULL, &found))
		return false;
	for (size_t i = 0; i < found.gl_pathc; i++)
		has |= !strcmp(first_line(found.gl_pathv[i], type, sizeof(type)), "RoCE v2");
	globfree(&found);
	return has;
}

/* A driver need answer no request. */
static void read_driver(struct nic *nic, int sock, struct ifreq *request)
{
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	struct ethtool_value flags = { .cmd = ETHTOOL_GFLAGS };
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	request->ifr_data = (void *)&info;
	snprintf(nic->driver, sizeof(nic->driver), "%s",
		 ioctl(sock, SIOCETHTOOL, request) ? "unknown" : info.driver);
	snprintf(nic->bus_address, sizeof(nic->bus_address), "%s", info.bus_info);
	request->ifr_data = (void *)&channels;
	nic->rx_queues = ioctl(sock, SIOCETHTOOL, request)
				 ? 0
				 : max(channels.rx_count + channels.combined_count, 1U);
	nic->channels = channels;
	request->ifr_data = (void *)&flags;
	nic->has_lro = !ioctl(sock, SIOCETHTOOL, request) && flags.data & ETH_FLAG_LRO;
}

static int read_link(struct nic *nic, int sock, struct ifreq *request)
{
	if (ioctl(sock, SIOCGIFFLAGS, request))
		return -errno;
	nic->up = request->ifr_flags & IFF_UP;
	nic->carrier = request->ifr_flags & IFF_RUNNING;
	if (ioctl(sock, SIOCGIFMTU, request))
		return -errno;
	nic->mtu = request->ifr_mtu;
	if (ioctl(sock, SIOCGIFHWADDR, request))
		return -errno;
	nic->ethernet = request->ifr_hwaddr.sa_family == ARPHRD_ETHER;
	read_driver(nic, sock, request);
	return 0;
}

int nic_inspect(struct nic *nic, const char *name)
{
	int sock = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), err;
	struct ifreq request = {};

	if (sock < 0)
		return -errno;
	*nic = (struct nic){ .has_address = has_address(name),
			     .has_roce_engine = has_roce_engine(name) };
	nic->xdp_features_known = read_xdp_features(if_nametoindex(name), &nic->xdp_features);
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	err = read_link(nic, sock, &request);
	close(sock);
	return err;
}

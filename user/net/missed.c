// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "net/missed.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "link/udp.h"
#include "net/gids.h"
#include "net/netdev.h"

/* More than the smallest receive buffer holds. */
#define READS_MAX 8

struct datagram {
	union xroce_gid sgid, dgid;
	int ifindex;
};

static bool set_option(int fd, int level, int name, int value)
{
	return !setsockopt(fd, level, name, &value, sizeof(value));
}

static int open_socket(int family)
{
	struct sockaddr_in6 any = { .sin6_family = family, .sin6_port = htons(XROCE_UDP_PORT) };
	int fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), err;

	if (fd < 0)
		return -errno;
	if ((family == AF_INET ? set_option(fd, IPPROTO_IP, IP_PKTINFO, true)
			       : set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false) &&
					 set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, true) &&
					 set_option(fd, SOL_UDP, UDP_NO_CHECK6_RX, true)) &&
	    set_option(fd, SOL_SOCKET, SO_RCVBUF, 0) && udp_refuse_own_host(fd) &&
	    !bind(fd, (struct sockaddr *)&any, sizeof(any)))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

int missed_hold_port(void)
{
	int fd = open_socket(AF_INET6);

	return fd == -EAFNOSUPPORT ? open_socket(AF_INET) : fd;
}

static bool read_datagram(int fd, struct datagram *datagram)
{
	union {
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
	} from;
	_Alignas(struct cmsghdr) uint8_t options[CMSG_SPACE(sizeof(struct in6_pktinfo))] = { 0 };
	struct msghdr header = { .msg_name = &from,
				 .msg_namelen = sizeof(from),
				 .msg_control = options,
				 .msg_controllen = sizeof(options) };
	const void *value = CMSG_DATA((struct cmsghdr *)options);
	const struct in6_pktinfo *v6 = value;
	const struct in_pktinfo *v4 = value;

	if (recvmsg(fd, &header, 0) < 0)
		return false;
	if (from.in.sin_family == AF_INET)
		*datagram =
			(struct datagram){ gid_from_ipv4(from.in.sin_addr.s_addr),
					   gid_from_ipv4(v4->ipi_addr.s_addr), v4->ipi_ifindex };
	else
		*datagram = (struct datagram){ gid_from_bytes(&from.in6.sin6_addr),
					       gid_from_bytes(&v6->ipi6_addr), v6->ipi6_ifindex };
	return true;
}

/* Returns whether there was any. */
static bool read_latest(struct missed *missed, struct datagram *latest)
{
	uint32_t count = 0;

	while (missed->fd >= 0 && count < READS_MAX && read_datagram(missed->fd, latest))
		count++;
	missed->read += count;
	return count;
}

static void explain(struct net *net, const struct datagram *datagram, char *cause, size_t size)
{
	const struct netdev *netdev = netdev_find(net, datagram->ifindex);
	char name[IF_NAMESIZE];

	netdev_query_name(net, datagram->ifindex, name);
	if (!netdev)
		snprintf(cause, size, "arrive on %s, which xroced does not serve", name);
	else if (port_find_gid(netdev->port, &datagram->dgid, 0) < 0)
		snprintf(cause, size, "arrive on %s, which does not have their address, %s", name,
			 gid_format(&datagram->dgid).text);
	else if (!netdev->port->active)
		snprintf(cause, size, "arrive on %s while its port is down", name);
	else
		snprintf(
			cause, size,
			"pass XDP on %s, as fragments do, and frames on a queue with no socket; try `--link udp`",
			name);
}

void missed_start(struct net *net, int fd)
{
	struct datagram early;

	net->missed.fd = fd;
	read_latest(&net->missed, &early);
}

void missed_check(struct net *net)
{
	struct missed *missed = &net->missed;
	struct datagram latest;

	if (!read_latest(missed, &latest))
		return;
	missed->at = clock_now();
	missed->sgid = latest.sgid;
	explain(net, &latest, missed->cause, sizeof(missed->cause));
	log_limited("RoCEv2 frames from %s are lost: they %s", gid_format(&latest.sgid).text,
		    missed->cause);
}

uint64_t missed_count(struct net *net)
{
	uint32_t info[SK_MEMINFO_VARS];

	missed_check(net);
	if (getsockopt(net->missed.fd, SOL_SOCKET, SO_MEMINFO, info, &(socklen_t){ sizeof(info) }))
		return net->missed.read;
	return net->missed.read + info[SK_MEMINFO_DROPS];
}

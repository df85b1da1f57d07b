// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "net/missed.h"

#include <stdio.h>

#include "base/log.h"
#include "link/udp.h"
#include "net/gids.h"
#include "net/netdev.h"

/* More than the smallest receive buffer holds. */
#define READS_MAX 8

/* Returns whether there was any. */
static bool read_latest(struct missed *missed, struct udp_datagram *latest)
{
	uint8_t buffer[XROCE_MAX_FRAME];
	uint32_t count = 0;

	while (missed->fd >= 0 && count < READS_MAX && udp_read(missed->fd, buffer, latest))
		count++;
	missed->read += count;
	return count;
}

static void explain(struct net *net, const struct udp_datagram *datagram, char *cause, size_t size)
{
	const struct netdev *netdev = netdev_find(net, datagram->ifindex);
	struct link_query link = netdev_query(net, datagram->ifindex, NULL);
	const char *name = link.name;

	if (!netdev)
		snprintf(cause, size, "arrive on %s, which xroced does not serve", name);
	else if (port_find_gid(netdev->port, &datagram->flow.dgid, 0) < 0)
		snprintf(cause, size, "arrive on %s, which does not have their address, %s", name,
			 gid_format(&datagram->flow.dgid).text);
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
	struct udp_datagram early;

	net->missed.fd = fd;
	read_latest(&net->missed, &early);
}

void missed_check(struct net *net)
{
	struct missed *missed = &net->missed;
	struct udp_datagram latest;

	if (!read_latest(missed, &latest))
		return;
	missed->at = clock_now();
	missed->sgid = latest.flow.sgid;
	explain(net, &latest, missed->cause, sizeof(missed->cause));
	log_limited("RoCEv2 frames from %s are lost: they %s", gid_format(&latest.flow.sgid).text,
		    missed->cause);
}

uint64_t missed_count(struct net *net)
{
	missed_check(net);
	return net->missed.read + udp_drops(net->missed.fd);
}

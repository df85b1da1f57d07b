// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "net/missed.h"

#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "link/udp.h"
#include "net/gids.h"
#include "net/netdev.h"

/* More than the smallest receive buffer holds. */
#define READS_MAX 8

/* Returns whether there was any. Its frame lasts until the next call. */
static bool read_latest(struct missed *missed, struct udp_datagram *latest)
{
	static uint8_t buffer[XROCE_MAX_FRAME];
	uint32_t count = 0;

	while (missed->fd >= 0 && count < READS_MAX && udp_read(missed->fd, buffer, latest))
		count++;
	missed->read += count;
	return count;
}

/* Returns whether the UDP link would have got it. */
static bool explain(struct net *net, const struct udp_datagram *datagram, char *cause, size_t size)
{
	const struct netdev *netdev = netdev_find(net, datagram->ifindex);
	struct link_query link = netdev_query(net, datagram->ifindex, NULL);
	const char *name = link.name;
	bool is_ours = netdev && port_find_gid(netdev->port, &datagram->flow.dgid, 0) >= 0;

	if (!netdev)
		snprintf(cause, size, "arrive on %s, which xroced does not serve", name);
	else if (!is_ours)
		snprintf(cause, size, "arrive on %s, which does not have their address, %s", name,
			 gid_format(&datagram->flow.dgid).text);
	else if (!netdev->port->active)
		snprintf(cause, size, "arrive on %s while its port is down", name);
	else
		snprintf(cause, size,
			 "pass XDP on %s, as fragments do, and frames on a queue with no socket",
			 name);
	return is_ours && netdev->port->active;
}

void missed_skip(struct net *net)
{
	struct udp_datagram early;

	read_latest(&net->missed, &early);
}

void missed_stop(struct net *net)
{
	struct missed *missed = &net->missed;

	if (missed->fd < 0)
		return;
	missed_skip(net);
	missed->read += udp_drops(missed->fd);
	close(missed->fd);
	missed->fd = -1;
	missed->at = 0;
}

void missed_check(struct net *net)
{
	struct missed *missed = &net->missed;
	struct udp_datagram latest;
	struct frame frame;

	if (!read_latest(missed, &latest))
		return;
	missed->at = clock_now();
	missed->sgid = latest.flow.sgid;
	if (explain(net, &latest, missed->cause, sizeof(missed->cause)) &&
	    frame_parse(&frame, latest.frame, latest.len) == FRAME_OK) {
		net->deafness.at = missed->at;
		snprintf(net->deafness.cause, sizeof(net->deafness.cause),
			 "RoCEv2 frames from %s %s", gid_format(&missed->sgid).text, missed->cause);
	}
	log_limited("RoCEv2 frames from %s are lost: they %s", gid_format(&latest.flow.sgid).text,
		    missed->cause);
}

uint64_t missed_count(struct net *net)
{
	missed_check(net);
	return net->missed.read + udp_drops(net->missed.fd);
}

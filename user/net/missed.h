/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The XDP link holds UDP port 4791, or the kernel could give it to a socket whose datagrams XDP
 * would take. What reaches that socket has missed XDP, and shows why a port hears nothing.
 */
#ifndef XROCE_NET_MISSED_H
#define XROCE_NET_MISSED_H

#include <xroce/wire.h>

#include "base/util.h"

struct net;

struct missed {
	int fd;	       /* -1 if the port is not held */
	uint64_t read; /* and, once the socket is closed, dropped */
	/* Of the latest that was read. */
	uint64_t at;
	union xroce_gid sgid;
	char cause[160];
};

/* After a port has been set up or has changed: what came before that is only counted. */
void missed_skip(struct net *net);
/* Give up the UDP port. */
void missed_stop(struct net *net);
/*
 * Explain and log the latest datagram. The socket holds very few, and counts the rest. A packet
 * that only XDP has kept from a port is also recorded as deafness.
 */
void missed_check(struct net *net);
uint64_t missed_count(struct net *net);

#endif

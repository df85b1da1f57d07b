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
	int fd; /* -1 if the port is not held */
	uint64_t read;
	/* Of the latest that was read. */
	uint64_t at;
	union xroce_gid sgid;
	char cause[160];
};

/* Once the ports are set up: what came before that is only counted. */
void missed_start(struct net *net, int fd);
/* Explain and log the latest datagram. The socket holds very few, and counts the rest. */
void missed_check(struct net *net);
uint64_t missed_count(struct net *net);

#endif

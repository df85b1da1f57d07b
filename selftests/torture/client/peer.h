/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The stream socket to the other side's thread. No fault is injected into it. */
#ifndef XROCE_TORTURE_PEER_H
#define XROCE_TORTURE_PEER_H

#include "base/util.h"

struct peer {
	int fd;
	bool waiting; /* it has reached the next exchange */
	bool gone;
};

/* Send len bytes and receive as many. This and peer_barrier() return false if the peer is gone. */
bool peer_exchange(struct peer *peer, const void *ours, void *theirs, size_t len);
bool peer_barrier(struct peer *peer);
/* Wait until fd is readable, or the peer starts waiting or goes. Returns whether fd is readable. */
bool peer_poll(struct peer *peer, int fd, uint64_t timeout);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * NETLINK_RDMA sockets. Each is really a NETLINK_USERSOCK socket, to which the library sends the
 * answers, so that binding, polling and receiving work as they are. Call these without the lock.
 */
#ifndef XROCE_PRELOAD_DISCOVERY_NETLINK_H
#define XROCE_PRELOAD_DISCOVERY_NETLINK_H

#include <sys/socket.h>

#include "base/util.h"

/* Returns a descriptor or -errno. */
int netlink_open(int type);
bool netlink_owns(int fd);
/* Returns the length or -errno. */
ssize_t netlink_send(int fd, const struct iovec *iov, size_t count);
/* Make the message look like the kernel's, and fill the room that it has left in the socket. */
void netlink_received(int fd, void *from, socklen_t from_room);

#endif

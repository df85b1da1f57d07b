// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Socket calls, for the sake of NETLINK_RDMA. */
#include <linux/netlink.h>

#include "preload/discovery/netlink.h"
#include "preload/hooks/hook.h"

HOOK(int, socket, int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
		return set_errno(netlink_open(type));
	return REAL(socket)(domain, type, protocol);
}

static ssize_t send_buffer(int fd, const void *data, size_t len)
{
	return set_errno(netlink_send(fd, &(struct iovec){ (void *)data, len }, 1));
}

HOOK(ssize_t, send, int fd, const void *data, size_t len, int flags)
{
	return netlink_owns(fd) ? send_buffer(fd, data, len) : REAL(send)(fd, data, len, flags);
}

HOOK(ssize_t, sendto, int fd, const void *data, size_t len, int flags, const struct sockaddr *to,
     socklen_t to_len)
{
	if (netlink_owns(fd))
		return send_buffer(fd, data, len);
	return REAL(sendto)(fd, data, len, flags, to, to_len);
}

HOOK(ssize_t, sendmsg, int fd, const struct msghdr *msg, int flags)
{
	if (netlink_owns(fd) && msg)
		return set_errno(netlink_send(fd, msg->msg_iov, msg->msg_iovlen));
	return REAL(sendmsg)(fd, msg, flags);
}

HOOK(ssize_t, recv, int fd, void *data, size_t size, int flags)
{
	ssize_t len = REAL(recv)(fd, data, size, flags);

	if (len >= 0 && netlink_owns(fd))
		netlink_received(fd, NULL, 0);
	return len;
}

HOOK(ssize_t, recvfrom, int fd, void *data, size_t size, int flags, struct sockaddr *from,
     socklen_t *from_len)
{
	bool ours = netlink_owns(fd);
	socklen_t room = ours && from && from_len ? *from_len : 0;
	ssize_t len = REAL(recvfrom)(fd, data, size, flags, from, from_len);

	if (len >= 0 && ours)
		netlink_received(fd, from, room);
	return len;
}

HOOK(ssize_t, recvmsg, int fd, struct msghdr *msg, int flags)
{
	bool ours = netlink_owns(fd) && msg;
	socklen_t room = ours ? msg->msg_namelen : 0;
	ssize_t len = REAL(recvmsg)(fd, msg, flags);

	if (len >= 0 && ours)
		netlink_received(fd, msg->msg_name, room);
	return len;
}

HOOK(ssize_t, __recv_chk, int fd, void *data, size_t size, size_t room, int flags)
{
	if (size > room)
		__chk_fail();
	return hook_recv(fd, data, size, flags);
}

HOOK(ssize_t, __recvfrom_chk, int fd, void *data, size_t size, size_t room, int flags,
     struct sockaddr *from, socklen_t *from_len)
{
	if (size > room)
		__chk_fail();
	return hook_recvfrom(fd, data, size, flags, from, from_len);
}

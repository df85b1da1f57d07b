// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/discovery/netlink.h"

#include <string.h>

#include "preload/connection.h"
#include "preload/discovery/nldev.h"
#include "preload/process.h"
#include "preload/real.h"

#define MAX_REQUEST 4096

struct netlink {
	struct file file;
	struct answers answers; /* a dump can be far larger than the socket's buffer */
	size_t delivered;
};

struct datagram {
	int fd;
	size_t len;
	_Alignas(struct nlmsghdr) char bytes[MAX_REQUEST];
};

static int netlink_write(const struct file_info *info, int fd, const void *data, size_t len)
{
	ssize_t sent = netlink_send(fd, &(struct iovec){ (void *)data, len }, 1);

	return min(sent, 0);
}

static void netlink_destroy(struct file *file)
{
	free(container_of(file, struct netlink, file)->answers.bytes);
}

static const struct file_type netlink_type = {
	.size = sizeof(struct netlink),
	.write = netlink_write,
	.destroy = netlink_destroy,
};

static int open_locked(int type)
{
	struct file *file = file_create(&netlink_type);
	int fd, err;

	if (!file)
		return -ENOMEM;
	fd = REAL(socket)(AF_NETLINK, type, NETLINK_USERSOCK);
	err = fd < 0 ? -errno : fd_install(fd, file);
	if (!err)
		return fd;
	if (fd >= 0)
		REAL(close)(fd);
	file_release(file);
	return err;
}

int netlink_open(int type)
{
	int fd;

	if (!process_lock())
		return -EPROTONOSUPPORT;
	fd = open_locked(type);
	process_unlock();
	return fd;
}

bool netlink_owns(int fd)
{
	struct file_info info;

	return fd_file(fd) && fd_info(fd, &info) && info.type == &netlink_type;
}

/* Bind the socket, if the program has not, and connect it to itself to keep other senders out. */
static int loop_back(int fd, uint32_t *port)
{
	struct sockaddr_nl self = { .nl_family = AF_NETLINK };
	struct sockaddr *addr = (struct sockaddr *)&self;
	socklen_t len = sizeof(self);

	if (connect(fd, addr, len) || getsockname(fd, addr, &len))
		return -errno;
	self.nl_groups = 0;
	*port = self.nl_pid;
	return connect(fd, addr, len) ? -errno : 0;
}

static void deliver(struct netlink *netlink, int fd)
{
	struct answers *answers = &netlink->answers;

	while (netlink->delivered < answers->len) {
		const struct nlmsghdr *next = (void *)(answers->bytes + netlink->delivered);

		if (REAL(send)(fd, next, next->nlmsg_len, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
			return;
		netlink->delivered += next->nlmsg_len;
	}
	netlink->delivered = answers->len = 0;
}

static int answer(struct file *file, void *command)
{
	struct netlink *netlink = container_of(file, struct netlink, file);
	struct datagram *datagram = command;
	const struct nlmsghdr *request = (void *)datagram->bytes;
	int err = loop_back(datagram->fd, &netlink->answers.port);

	for (ssize_t left = datagram->len; !err && NLMSG_OK(request, left);
	     request = NLMSG_NEXT(request, left))
		err = nldev_answer(request, &netlink->answers);
	deliver(netlink, datagram->fd);
	return err;
}

ssize_t netlink_send(int fd, const struct iovec *iov, size_t count)
{
	struct datagram datagram = { .fd = fd };
	int err;

	for (size_t i = 0; i < count; i++) {
		if (iov[i].iov_len > sizeof(datagram.bytes) - datagram.len)
			return -EMSGSIZE;
		memcpy(datagram.bytes + datagram.len, iov[i].iov_base, iov[i].iov_len);
		datagram.len += iov[i].iov_len;
	}
	err = process_run_command(fd, &netlink_type, answer, &datagram);
	return err ? err : (ssize_t)datagram.len;
}

static int refill(struct file *file, void *fd)
{
	deliver(container_of(file, struct netlink, file), *(int *)fd);
	return 0;
}

void netlink_received(int fd, void *from, socklen_t from_room)
{
	if (from && from_room >= sizeof(struct sockaddr_nl))
		((struct sockaddr_nl *)from)->nl_pid = 0;
	process_run_command(fd, &netlink_type, refill, &fd);
}

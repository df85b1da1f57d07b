// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/message.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

union control {
	struct cmsghdr align;
	char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(XROCE_MAX_FDS * sizeof(int))];
};

ssize_t message_send(int sock, const void *data, size_t len, const struct message_fds *fds,
		     int flags)
{
	struct iovec iov = { (void *)data, len };
	struct msghdr msg = { .msg_iov = &iov, .msg_iovlen = 1 };
	union control rights = { .bytes = { 0 } };
	ssize_t sent;

	if (fds && fds->count) {
		size_t size = fds->count * sizeof(int);

		msg.msg_control = &rights;
		msg.msg_controllen = CMSG_SPACE(size);
		rights.align.cmsg_level = SOL_SOCKET;
		rights.align.cmsg_type = SCM_RIGHTS;
		rights.align.cmsg_len = CMSG_LEN(size);
		memcpy(rights.bytes + CMSG_LEN(0), fds->fd, size);
	}
	sent = TEMP_FAILURE_RETRY(sendmsg(sock, &msg, flags | MSG_NOSIGNAL));
	return sent < 0 ? -errno : sent;
}

static void take_fds(struct message_fds *fds, const struct cmsghdr *cmsg)
{
	for (size_t at = CMSG_LEN(0); at < cmsg->cmsg_len; at += sizeof(int)) {
		int fd;

		memcpy(&fd, (const char *)cmsg + at, sizeof(fd));
		if (fds && fds->count < XROCE_MAX_FDS)
			fds->fd[fds->count++] = fd;
		else
			close(fd);
	}
}

ssize_t message_receive_from(int sock, void *data, size_t size, struct message_fds *fds,
			     uid_t *sender, int flags)
{
	struct iovec iov = { data, size };
	union control control;
	struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = (sender ? CMSG_SPACE(sizeof(struct ucred)) : 0) +
				  (fds ? CMSG_LEN(sizeof(fds->fd)) : 0),
	};
	struct ucred cred = { .uid = -1 };
	ssize_t len;

	if (fds)
		fds->count = 0;
	len = TEMP_FAILURE_RETRY(recvmsg(sock, &msg, flags | MSG_CMSG_CLOEXEC));
	if (len < 0)
		return -errno;
	for (struct cmsghdr *cmsg = CMSG_FIRSTHDR(&msg); cmsg; cmsg = CMSG_NXTHDR(&msg, cmsg)) {
		if (cmsg->cmsg_level == SOL_SOCKET && cmsg->cmsg_type == SCM_RIGHTS)
			take_fds(fds, cmsg);
		else if (cmsg->cmsg_level == SOL_SOCKET && cmsg->cmsg_type == SCM_CREDENTIALS &&
			 cmsg->cmsg_len == CMSG_LEN(sizeof(cred)))
			memcpy(&cred, CMSG_DATA(cmsg), sizeof(cred));
	}
	if (sender)
		*sender = cred.uid;
	if (fds)
		fds->truncated = msg.msg_flags & MSG_CTRUNC;
	if (!(msg.msg_flags & MSG_TRUNC))
		return len;
	if (fds)
		message_fds_close(fds);
	return -EMSGSIZE;
}

ssize_t message_receive(int sock, void *data, size_t size, struct message_fds *fds, int flags)
{
	return message_receive_from(sock, data, size, fds, NULL, flags);
}

void message_fds_close(struct message_fds *fds)
{
	while (fds->count)
		close(fds->fd[--fds->count]);
}

socklen_t abstract_address(struct sockaddr_un *addr, const char *name)
{
	size_t len = strnlen(name, sizeof(addr->sun_path) - 1);

	*addr = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(addr->sun_path + 1, name, len);
	return offsetof(struct sockaddr_un, sun_path) + 1 + len;
}

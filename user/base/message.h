/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Messages with descriptors on a Unix socket. */
#ifndef XROCE_BASE_MESSAGE_H
#define XROCE_BASE_MESSAGE_H

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <xroce/control.h>

struct message_fds {
	int fd[XROCE_MAX_FDS];
	unsigned int count;
	bool truncated; /* more were sent than there was room for, here or under RLIMIT_NOFILE */
};

/* Both return the length or -errno, and restart after a signal. fds may be NULL. */
ssize_t message_send(int sock, const void *data, size_t len, const struct message_fds *fds,
		     int flags);
/* Descriptors arrive close-on-exec. A message that does not fit gives -EMSGSIZE. */
ssize_t message_receive(int sock, void *data, size_t size, struct message_fds *fds, int flags);

/* The same on a socket with SO_PASSCRED. sender is the real uid at the time of sending, or -1. */
ssize_t message_receive_from(int sock, void *data, size_t size, struct message_fds *fds,
			     uid_t *sender, int flags);

void message_fds_close(struct message_fds *fds);

/* Fill in the abstract address for a name, and return its length. */
socklen_t abstract_address(struct sockaddr_un *addr, const char *name);

#endif

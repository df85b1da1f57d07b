// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/notify.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"

/* A manager that does not read must not keep the parent from its errands for long. */
#define SEND_TIMEOUT_SECONDS 2

void notify_manager(const char *state)
{
	const struct timeval timeout = { .tv_sec = SEND_TIMEOUT_SECONDS };
	const char *name = getenv("NOTIFY_SOCKET");
	struct sockaddr_un addr = { .sun_family = AF_UNIX };
	size_t len = name ? strlen(name) : 0;
	int fd;

	if (!len)
		return;
	if ((*name != '/' && *name != '@') || len > sizeof(addr.sun_path)) {
		log_limited("NOTIFY_SOCKET is neither a socket's absolute path nor an @name: %s",
			    name);
		return;
	}
	memcpy(addr.sun_path, name, len);
	if (*name == '@')
		addr.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&addr,
		   offsetof(struct sockaddr_un, sun_path) + len) < 0)
		log_limited("cannot send %s to NOTIFY_SOCKET %s: %m", state, name);
	if (fd >= 0)
		close(fd);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/lab/socket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

#define PREFIX	     "xroce-lab/%u/"
#define UNIX_SOCKETS "/proc/net/unix"
/* The flags and the type of a listening SOCK_SEQPACKET socket in that file. */
#define LISTENING " 00010000 0005 "

static socklen_t lab_address(struct sockaddr_un *addr, const char *name)
{
	char path[sizeof(addr->sun_path)];

	snprintf(path, sizeof(path), PREFIX "%s", geteuid(), name);
	return abstract_address(addr, path);
}

int lab_listen(const char *name)
{
	int sock = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un addr;
	socklen_t len = lab_address(&addr, name);

	if (sock >= 0 && !bind(sock, (struct sockaddr *)&addr, len) && !listen(sock, SOMAXCONN))
		return sock;
	if (errno == EADDRINUSE)
		log_line(
			"a lab named %s is up already; choose another --name, or run `xroce lab down --name %s`",
			name, name);
	else
		log_line("cannot listen on the lab's socket: %m");
	if (sock >= 0)
		close(sock);
	return -1;
}

bool lab_peer_is_owner(int sock)
{
	struct ucred peer;

	return !getsockopt(sock, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	       peer.uid == geteuid();
}

static int exchange(int sock, const char *name, uint32_t host, struct lab_info *info,
		    struct message_fds *fds)
{
	struct sockaddr_un addr;
	socklen_t addr_len = lab_address(&addr, name);
	ssize_t len;

	if (connect(sock, (struct sockaddr *)&addr, addr_len))
		return -errno;
	if (!lab_peer_is_owner(sock))
		return -EPERM;
	len = message_send(sock, &host, sizeof(host), NULL, 0);
	if (len >= 0)
		len = message_receive(sock, info, sizeof(*info), fds, 0);
	if (len < 0)
		return len;
	if (len != sizeof(*info))
		return -ECONNRESET;
	return fds->truncated ? -EMFILE : 0;
}

bool lab_query(const char *name, uint32_t host, struct lab_info *info, struct message_fds *fds)
{
	int sock = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	int err = sock < 0 ? -errno : exchange(sock, name, host, info, fds);

	if (sock >= 0)
		close(sock);
	if (err == -ECONNREFUSED)
		log_line("you have no lab named %s; `xroce lab list` shows those that are up",
			 name);
	else if (err == -EPERM)
		log_line("another user holds the socket of lab %s, so it is not trusted", name);
	else if (err)
		log_line("cannot reach lab %s: %s", name, strerror(-err));
	return !err;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(left, right);
}

static int read_names(FILE *file, struct lab_name **names)
{
	char prefix[32], line[256];
	int count = 0, prefix_len = snprintf(prefix, sizeof(prefix), " @" PREFIX, geteuid());

	while (fgets(line, sizeof(line), file)) {
		char *path = strstr(line, prefix);
		struct lab_name *more;

		if (!path || !strstr(line, LISTENING))
			continue;
		path[strcspn(path, "\n")] = '\0';
		if (!lab_name_is_valid(path + prefix_len))
			continue;
		more = reallocarray(*names, count + 1, sizeof(*more));
		if (!more)
			return -1;
		*names = more;
		snprintf(more[count++].text, sizeof(more->text), "%s", path + prefix_len);
	}
	return count;
}

int lab_find_all(struct lab_name **names)
{
	FILE *file = fopen(UNIX_SOCKETS, "re");
	int count;

	*names = NULL;
	count = file ? read_names(file, names) : -1;
	if (count < 0)
		log_line("cannot read " UNIX_SOCKETS ": %m");
	if (count > 0)
		qsort(*names, count, sizeof(**names), compare_names);
	if (file)
		fclose(file);
	return count;
}

bool lab_name_is_valid(const char *name)
{
	size_t len =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");

	return len && len <= LAB_NAME_MAX && !name[len];
}

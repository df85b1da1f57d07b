// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "peer.h"

#include <poll.h>
#include <sys/socket.h>

#include "report.h"

/* Both sides send before they receive, so this must fit the socket's buffer. */
#define CHUNK 4096U

static void exchange_chunk(struct peer *peer, const char *ours, char *theirs, size_t len)
{
	ssize_t count = send(peer->fd, ours, len, MSG_NOSIGNAL);

	check(count == (ssize_t)len || (count < 0 && (errno == EPIPE || errno == ECONNRESET)));
	/* A signal that stops the process cuts a read short. */
	for (size_t done = 0; count > 0 && done < len; done += count)
		count = recv(peer->fd, theirs + done, len - done, 0);
	check(count >= 0 || errno == EPIPE || errno == ECONNRESET);
	peer->gone = count <= 0;
}

bool peer_exchange(struct peer *peer, const void *ours, void *theirs, size_t len)
{
	for (size_t done = 0; done < len && !peer->gone; done += CHUNK)
		exchange_chunk(peer, (const char *)ours + done, (char *)theirs + done,
			       min(len - done, CHUNK));
	peer->waiting = false;
	return !peer->gone;
}

bool peer_barrier(struct peer *peer)
{
	char ours = 0, theirs;

	return peer_exchange(peer, &ours, &theirs, 1);
}

bool peer_poll(struct peer *peer, int fd, uint64_t timeout)
{
	struct timespec time = { timeout / SEC, timeout % SEC };
	struct pollfd fds[] = {
		{ .fd = peer->gone ? -1 : peer->fd, .events = peer->waiting ? 0 : POLLIN },
		{ .fd = fd, .events = POLLIN },
	};

	check(ppoll(fds, ARRAY_SIZE(fds), &time, NULL) >= 0);
	peer->waiting |= !!(fds[0].revents & POLLIN);
	peer->gone |= !!(fds[0].revents & POLLHUP);
	return fds[1].revents;
}

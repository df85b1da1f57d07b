// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/listener.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/log.h"
#include "base/rpc.h"
#include "core/account.h"

#define REFUSED_PER_USER 16
#define LISTEN_PAUSE	 (100 * MSEC)
#define MAX_GROUPS	 1024
#define UNMAPPED_UID	 ((uid_t)-1)

static bool in_group(int fd, const struct ucred *cred, gid_t gid)
{
	gid_t groups[MAX_GROUPS];
	socklen_t len = sizeof(groups);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &len))
		len = 0;
	for (size_t i = 0; i < len / sizeof(*groups); i++)
		if (groups[i] == gid)
			return true;
	return cred->gid == gid;
}

static bool is_master(const struct listener *listener, uid_t uid)
{
	return !uid || uid == listener->owner;
}

static bool admitted(const struct listener *listener, int fd, const struct ucred *cred)
{
	const struct options *options = listener->options;

	if (is_master(listener, cred->uid))
		return true;
	if (options->group)
		return in_group(fd, cred, options->gid);
	/* A private daemon is for one command, which may change its user only if that is root. */
	if (options->private)
		return !listener->owner;
	return options->link == XROCE_LINK_XDP || listener->is_trusted;
}

/* Returns false if fd is still ours. */
static bool admit(struct listener *listener, int fd)
{
	struct account *account;
	struct ucred cred;
	int refusal;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &cred, &(socklen_t){ sizeof(cred) }))
		return false;
	if (cred.uid == listener->owner && listener->owner_is_ambiguous &&
	    !ambiguous_peer_is_trusted(fd, true))
		cred.uid = UNMAPPED_UID;
	account = account_get(&listener->accounts, cred.uid);
	if (!account)
		return false;
	account->unlimited = is_master(listener, cred.uid);
	refusal = !admitted(listener, fd, &cred)	 ? EACCES
		  : account_has_room_for_client(account) ? 0
							 : EUSERS;
	/* A few of the refused stay for long enough to be told so. */
	if ((!refusal || account->refused < REFUSED_PER_USER) &&
	    session_open(listener->sessions, fd, cred.pid, account, refusal))
		return true;
	account_put(account);
	return false;
}

static void listener_readable(struct watch *watch)
{
	struct listener *listener = container_of(watch, struct listener, watch);
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0) {
		if (!admit(listener, fd))
			close(fd);
	} else if (errno != EAGAIN) {
		/* The connection stays in the queue, and would have us spin. */
		log_limited("cannot accept a client: %m%s",
			    errno == EMFILE ? "; raise xroced's `ulimit -n`" : "");
		loop_unwatch(listener->sessions->loop, listener->fd);
		timer_arm(&listener->sessions->loop->timers, &listener->timer,
			  clock_now() + LISTEN_PAUSE);
	}
}

static void resume_listening(struct timer *timer)
{
	struct listener *listener = container_of(timer, struct listener, timer);

	if (loop_watch(listener->sessions->loop, listener->fd, EPOLLIN, &listener->watch))
		timer_arm(&listener->sessions->loop->timers, timer, clock_now() + LISTEN_PAUSE);
}

int listener_start(struct listener *listener)
{
	listener->owner_is_ambiguous = uid_is_ambiguous(listener->owner);
	list_init(&listener->accounts);
	timer_init(&listener->timer, resume_listening);
	listener->watch.ready = listener_readable;
	return loop_watch(listener->sessions->loop, listener->fd, EPOLLIN, &listener->watch);
}

void listener_stop(struct listener *listener)
{
	timer_cancel(&listener->sessions->loop->timers, &listener->timer);
	loop_unwatch(listener->sessions->loop, listener->fd);
}

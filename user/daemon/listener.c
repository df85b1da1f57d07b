// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Accepting clients' connections: who may have one. */
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/log.h"
#include "core/account.h"
#include "daemon/daemon.h"
#include "daemon/session.h"

#define REFUSED_PER_USER 16
#define LISTEN_PAUSE	 (100 * MSEC)
#define MAX_GROUPS	 1024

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

static bool is_master(const struct daemon *daemon, uid_t uid)
{
	return !uid || uid == daemon->owner;
}

static bool admitted(const struct daemon *daemon, int fd, const struct ucred *cred)
{
	const struct options *options = daemon->options;

	if (is_master(daemon, cred->uid))
		return true;
	/* A private daemon is for one command, which may change its user only if that is root. */
	return options->group ? in_group(fd, cred, options->gid)
			      : !options->private || !daemon->owner;
}

/* Returns false if fd is still ours. */
static bool admit(struct daemon *daemon, int fd)
{
	struct account *account;
	struct ucred cred;
	int refusal;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &cred, &(socklen_t){ sizeof(cred) }))
		return false;
	account = account_get(&daemon->accounts, cred.uid);
	if (!account)
		return false;
	account->unlimited = is_master(daemon, cred.uid);
	refusal = !admitted(daemon, fd, &cred)		 ? EACCES
		  : account_has_room_for_client(account) ? 0
							 : EUSERS;
	/* A few of the refused stay for long enough to be told so. */
	if ((!refusal || account->refused < REFUSED_PER_USER) &&
	    session_open(daemon, fd, cred.pid, account, refusal))
		return true;
	account_put(account);
	return false;
}

static void listener_readable(struct daemon *daemon, struct watch *watch)
{
	int fd = accept4(daemon->fds.listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0) {
		if (!admit(daemon, fd))
			close(fd);
	} else if (errno != EAGAIN) {
		/* The connection stays in the queue, and would have us spin. */
		log_limited("cannot accept a client: %m%s",
			    errno == EMFILE ? "; raise xroced's `ulimit -n`" : "");
		daemon_unwatch(daemon, daemon->fds.listener);
		timer_arm(&daemon->timers, &daemon->listener_timer,
			  daemon->host.now + LISTEN_PAUSE);
	}
}

static void resume_listening(struct timer *timer)
{
	struct daemon *daemon = container_of(timer, struct daemon, listener_timer);

	if (daemon_watch(daemon, daemon->fds.listener, EPOLLIN, &daemon->listener_watch))
		timer_arm(&daemon->timers, timer, daemon->host.now + LISTEN_PAUSE);
}

int listener_start(struct daemon *daemon)
{
	list_init(&daemon->accounts);
	timer_init(&daemon->listener_timer, resume_listening);
	daemon->listener_watch.ready = listener_readable;
	return daemon_watch(daemon, daemon->fds.listener, EPOLLIN, &daemon->listener_watch);
}

void listener_stop(struct daemon *daemon)
{
	timer_cancel(&daemon->timers, &daemon->listener_timer);
	daemon_unwatch(daemon, daemon->fds.listener);
}

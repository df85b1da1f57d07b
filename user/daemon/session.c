// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Clients' connections: who may have one, and serving their requests. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/daemon.h"
#include "verbs/context.h"
#include "verbs/ucma.h"

#define SESSIONS_PER_USER 1024
#define LISTEN_PAUSE	  (100 * MSEC)
#define MAX_GROUPS	  1024

struct session {
	struct client client;
	struct list node;
	int fd, pid_fd;
	struct watch readable, exited;
	int refusal; /* the errno that HELLO will get */
	bool greeted;
};

static void close_session(struct daemon *daemon, struct session *session)
{
	client_close_all(&session->client);
	list_remove(&session->node);
	close(session->fd);
	if (session->pid_fd >= 0)
		close(session->pid_fd);
	free(session);
}

static int greet(struct daemon *daemon, struct session *session, uint32_t version,
		 struct command *cmd)
{
	cmd->value = XROCE_CONTROL_VERSION;
	if (version != XROCE_CONTROL_VERSION)
		return -EPROTONOSUPPORT;
	if (session->refusal)
		return -session->refusal;
	session->greeted = true;
	cmd->fds_out = (struct message_fds){ { daemon->fds.sysfs }, 1 };
	return 0;
}

static int serve(struct daemon *daemon, struct session *session,
		 const struct xroce_request *request, struct command *cmd)
{
	struct client *client = &session->client;

	if (!session->greeted)
		return request->op == XROCE_HELLO ? greet(daemon, session, request->arg, cmd)
						  : -EPROTO;
	switch (request->op) {
	case XROCE_LIST_DEVICES:
		return report_devices(daemon, cmd);
	case XROCE_LIST_QPS:
		return report_qps(daemon, client, request->arg, cmd);
	case XROCE_OPEN_DEVICE:
		return context_open(client, request->arg, cmd);
	case XROCE_OPEN_CM:
		return ucma_open(client, cmd);
	case XROCE_CLOSE:
		return client_close_file(client, request->arg);
	case XROCE_UVERBS:
		return uverbs_command(client, request->arg, cmd);
	case XROCE_UCMA:
		return ucma_command(client, request->arg, cmd);
	default:
		return -EOPNOTSUPP;
	}
}

static void session_readable(struct daemon *daemon, struct watch *watch)
{
	static uint64_t in[XROCE_MAX_REQUEST / 8], out[XROCE_MAX_REPLY / 8];
	struct session *session = container_of(watch, struct session, readable);
	struct xroce_request *request = (void *)in;
	struct xroce_reply *reply = (void *)out;
	struct command cmd = { .body = request->body, .reply = reply->body };
	ssize_t len = message_receive(session->fd, in, sizeof(in), &cmd.fds_in, MSG_DONTWAIT);
	int err = len == -EMSGSIZE ? -EMSGSIZE : -EINVAL;

	if (len == -EAGAIN)
		return;
	if (len >= (ssize_t)sizeof(*request)) {
		cmd.len = len - sizeof(*request);
		err = serve(daemon, session, request, &cmd);
	}
	message_fds_close(&cmd.fds_in);
	*reply = (struct xroce_reply){ .error = -err, .value = cmd.value };

	/* A client waits for each reply, so one whose socket is full is not playing by the rules.
	 */
	if ((len <= 0 && len != -EMSGSIZE) ||
	    message_send(session->fd, reply, sizeof(*reply) + (err ? 0 : cmd.reply_len),
			 err ? NULL : &cmd.fds_out, MSG_DONTWAIT) < 0 ||
	    !session->greeted)
		close_session(daemon, session);
}

/* A child made by a bare clone() can keep the socket open after its parent has gone. */
static void session_exited(struct daemon *daemon, struct watch *watch)
{
	close_session(daemon, container_of(watch, struct session, exited));
}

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

static bool admitted(const struct daemon *daemon, int fd, const struct ucred *cred)
{
	const struct options *options = daemon->options;

	if (!cred->uid || cred->uid == daemon->owner)
		return true;
	/* A private daemon is for one command, which may change its user only if that is root. */
	return options->group ? in_group(fd, cred, options->gid)
			      : !options->private || !daemon->owner;
}

static uint32_t count_sessions(const struct daemon *daemon, uid_t uid)
{
	const struct session *session;
	uint32_t count = 0;

	list_for_each(session, &daemon->sessions, node)
		count += session->client.uid == uid;
	return count;
}

static void read_process_name(struct client *client)
{
	char path[32];
	ssize_t len;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/comm", client->pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	len = read(fd, client->comm, sizeof(client->comm));
	client->comm[len > 0 ? len - 1 : 0] = '\0'; /* over the newline */
	close(fd);
}

static void open_session(struct daemon *daemon, int fd)
{
	struct ucred cred;
	socklen_t len = sizeof(cred);
	uint32_t others = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &cred, &len)
				  ? UINT32_MAX
				  : count_sessions(daemon, cred.uid);
	/* A few over the quota stay for long enough to be told so. */
	struct session *session = others < SESSIONS_PER_USER + 16 ? malloc(sizeof(*session)) : NULL;

	if (!session) {
		close(fd);
		return;
	}
	*session = (struct session){
		.client = { .host = &daemon->host, .pid = cred.pid, .uid = cred.uid },
		.fd = fd,
		.pid_fd = syscall(SYS_pidfd_open, cred.pid, 0), /* fails across pid namespaces */
		.readable = { session_readable },
		.exited = { session_exited },
		.refusal = !admitted(daemon, fd, &cred)	 ? EACCES
			   : others >= SESSIONS_PER_USER ? EUSERS
							 : 0,
	};
	read_process_name(&session->client);
	list_append(&daemon->sessions, &session->node);
	if (daemon_watch(daemon, fd, EPOLLIN, &session->readable) ||
	    (session->pid_fd >= 0 &&
	     daemon_watch(daemon, session->pid_fd, EPOLLIN, &session->exited)))
		close_session(daemon, session);
}

static void listener_readable(struct daemon *daemon, struct watch *watch)
{
	int fd = accept4(daemon->fds.listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0) {
		open_session(daemon, fd);
	} else if (errno != EAGAIN) {
		/* The connection stays in the queue, and would have us spin. */
		log_limited("cannot accept a client: %m");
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

int sessions_listen(struct daemon *daemon)
{
	list_init(&daemon->sessions);
	timer_init(&daemon->listener_timer, resume_listening);
	daemon->listener_watch.ready = listener_readable;
	return daemon_watch(daemon, daemon->fds.listener, EPOLLIN, &daemon->listener_watch);
}

void sessions_close(struct daemon *daemon)
{
	struct session *session;

	list_for_each_safe(session, &daemon->sessions, node)
		close_session(daemon, session);
}

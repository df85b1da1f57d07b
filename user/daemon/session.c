// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Clients' connections: who may have one, and serving their requests. */
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/daemon.h"
#include "verbs/account.h"
#include "verbs/context.h"
#include "verbs/ucma.h"

#define REFUSED_PER_USER 16
#define DRAIN_CHECK	 (250 * MSEC)
#define LISTEN_PAUSE	 (100 * MSEC)
#define MAX_GROUPS	 1024

struct session {
	struct client client;
	struct list node;
	int fd, pid_fd;
	struct watch readable, exited;
	int refusal; /* the errno that HELLO will get */
	bool greeted;
	bool gave_descriptors; /* in the last reply */
	struct timer drain;
};

/*
 * The kernel counts descriptors in flight against their sender, and past RLIMIT_NOFILE would let
 * us send none to anybody. So a session may have one such reply unread, and no more.
 */
static bool descriptors_unread(const struct session *session)
{
	int queued;

	return session->gave_descriptors && !ioctl(session->fd, SIOCOUTQ, &queued) && queued;
}

static uint32_t *tally_of(const struct session *session)
{
	struct account *account = session->client.account;

	return session->refusal ? &account->refused : &account->clients;
}

static void free_session(struct session *session)
{
	client_close_all(&session->client);
	timer_cancel(session->client.host->timers, &session->drain);
	--*tally_of(session);
	account_put(session->client.account);
	list_remove(&session->node);
	close(session->fd);
	if (session->pid_fd >= 0)
		close(session->pid_fd);
	free(session);
}

/* A closed session stays on its user's account until that reply is read or thrown away. */
static void free_when_drained(struct timer *timer)
{
	struct session *session = container_of(timer, struct session, drain);
	struct host *host = session->client.host;

	if (descriptors_unread(session))
		timer_arm(host->timers, timer, host->now + DRAIN_CHECK);
	else
		free_session(session);
}

static void close_session(struct daemon *daemon, struct session *session)
{
	client_close_all(&session->client);
	daemon_unwatch(daemon, session->fd);
	if (session->pid_fd >= 0)
		daemon_unwatch(daemon, session->pid_fd);
	shutdown(session->fd, SHUT_RDWR);
	free_when_drained(&session->drain);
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
	cmd->fds_out = (struct message_fds){ .fd = { daemon->fds.sysfs }, .count = 1 };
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
	case XROCE_READ_TOTALS:
		return totals_report(daemon, request->arg, cmd);
	case XROCE_DIAGNOSE:
		return why_qp(daemon, client, request->arg, cmd);
	case XROCE_LIST_TROUBLE:
		return why_list(daemon, client, request->arg, cmd);
	case XROCE_OPEN_TRACE:
		return tracer_open(daemon, client, request->arg, cmd);
	case XROCE_OPEN_CAPTURE:
		return capture_open(daemon, client, cmd);
	default:
		return -EOPNOTSUPP;
	}
}

/* The client would take these errors for limits of its own. */
static void explain_limit(const struct client *client, int err)
{
	if (err == -EMFILE)
		log_limited("no descriptor is left for process %d; raise xroced's `ulimit -n`",
			    client->pid);
	else if (err == -EFBIG)
		log_limited("cannot share memory with process %d; raise xroced's `ulimit -f`",
			    client->pid);
}

/* Returns false if the session must end. */
static bool answer(struct daemon *daemon, struct session *session)
{
	static uint64_t in[XROCE_MAX_REQUEST / 8], out[XROCE_MAX_REPLY / 8];
	struct xroce_request *request = (void *)in;
	struct xroce_reply *reply = (void *)out;
	struct command cmd = { .body = request->body, .reply = reply->body };
	ssize_t len = message_receive(session->fd, in, sizeof(in), &cmd.fds_in, MSG_DONTWAIT);
	int err = len == -EMSGSIZE ? -EMSGSIZE : -EINVAL;

	if (len == -EAGAIN)
		return true;
	if (len >= (ssize_t)sizeof(*request)) {
		cmd.len = len - sizeof(*request);
		err = serve(daemon, session, request, &cmd);
	}
	message_fds_close(&cmd.fds_in);
	explain_limit(&session->client, err);
	*reply = (struct xroce_reply){ .error = -err, .value = cmd.value };
	if ((len <= 0 && len != -EMSGSIZE) ||
	    message_send(session->fd, reply, sizeof(*reply) + (err ? 0 : cmd.reply_len),
			 err ? NULL : &cmd.fds_out, MSG_DONTWAIT) < 0)
		return false;
	session->gave_descriptors = !err && cmd.fds_out.count;
	return session->greeted;
}

/* A client waits for each reply, so one that lets them pile up is not playing by the rules. */
static void session_readable(struct daemon *daemon, struct watch *watch)
{
	struct session *session = container_of(watch, struct session, readable);

	if (descriptors_unread(session) || !answer(daemon, session))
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

static struct session *create_session(struct daemon *daemon, int fd, const struct ucred *cred)
{
	struct account *account = account_get(&daemon->accounts, cred->uid);
	struct session *session;
	int refusal;

	if (!account)
		return NULL;
	account->unlimited = is_master(daemon, cred->uid);
	refusal = !admitted(daemon, fd, cred)		 ? EACCES
		  : account_has_room_for_client(account) ? 0
							 : EUSERS;
	/* A few of the refused stay for long enough to be told so. */
	session = !refusal || account->refused < REFUSED_PER_USER ? malloc(sizeof(*session)) : NULL;
	if (!session) {
		account_put(account);
		return NULL;
	}
	*session = (struct session){
		.client = { .host = &daemon->host,
			    .account = account,
			    .pid = cred->pid,
			    .uid = cred->uid },
		.fd = fd,
		.pid_fd = syscall(SYS_pidfd_open, cred->pid, 0), /* fails across pid namespaces */
		.readable = { session_readable },
		.exited = { session_exited },
		.refusal = refusal,
	};
	timer_init(&session->drain, free_when_drained);
	++*tally_of(session);
	return session;
}

static void open_session(struct daemon *daemon, int fd)
{
	struct ucred cred;
	socklen_t len = sizeof(cred);
	struct session *session = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &cred, &len)
					  ? NULL
					  : create_session(daemon, fd, &cred);

	if (!session) {
		close(fd);
		return;
	}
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

int sessions_listen(struct daemon *daemon)
{
	list_init(&daemon->sessions);
	list_init(&daemon->accounts);
	timer_init(&daemon->listener_timer, resume_listening);
	daemon->listener_watch.ready = listener_readable;
	return daemon_watch(daemon, daemon->fds.listener, EPOLLIN, &daemon->listener_watch);
}

void sessions_close(struct daemon *daemon)
{
	struct session *session;

	list_for_each_safe(session, &daemon->sessions, node)
		free_session(session);
}

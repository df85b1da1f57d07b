// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/rpc.h"

#include <errno.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/timer.h"

#define DEFAULT_OVERFLOW_UID 65534
#define SHORT_REPLY	     1024

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* from Linux 6.5 */
#endif

#define REPLY_SPIN     (100 * USEC)
#define VAIN_SPIN_COST 8
#define SPIN_DEBT_MAX  (4 * VAIN_SPIN_COST)

static int send_request(int sock, const struct rpc_call *call)
{
	union {
		struct xroce_request head;
		char bytes[XROCE_MAX_REQUEST];
	} request;
	size_t len = sizeof(request.head) + call->body_len;
	ssize_t sent;

	if (call->body_len > sizeof(request) - sizeof(request.head))
		return -EINVAL;
	request.head.op = call->op;
	request.head.arg = call->arg;
	if (call->body_len)
		memcpy(request.bytes + sizeof(request.head), call->body, call->body_len);
	sent = message_send(sock, &request, len, call->fds_in, 0);
	if (sent == -ECONNRESET || sent == -ENOTCONN)
		return -EPIPE;
	return sent < 0 ? sent : 0;
}

/*
 * Most replies come sooner than an idle core wakes, so spin first. That is in vain if the daemon is
 * waiting for this core, and then only one call in VAIN_SPIN_COST does it.
 */
static ssize_t await_reply(int sock, void *reply, size_t size, struct message_fds *fds)
{
	static _Atomic uint32_t shared_debt;
	uint64_t end = clock_now() + REPLY_SPIN;
	uint32_t debt = shared_debt;
	ssize_t len = -EAGAIN;

	if (debt < SPIN_DEBT_MAX) {
		do
			len = message_receive(sock, reply, size, fds, MSG_DONTWAIT);
		while (len == -EAGAIN && clock_now() < end);
		debt += len == -EAGAIN ? VAIN_SPIN_COST : 0;
	}
	shared_debt = debt - !!debt;
	return len == -EAGAIN ? message_receive(sock, reply, size, fds, 0) : len;
}

static int receive_into(int sock, struct rpc_call *call, struct xroce_reply *reply)
{
	ssize_t len = await_reply(sock, reply, sizeof(*reply) + call->reply_size, &call->fds);

	if (len == 0 || len == -ECONNRESET)
		return -EPIPE;
	if (len < 0)
		return len;
	if ((size_t)len < sizeof(*reply))
		return -EPROTO;
	call->value = reply->value;
	call->reply_len = len - sizeof(*reply);
	if (call->reply_len)
		memcpy(call->reply, reply->body, call->reply_len);
	return -(int)reply->error;
}

int rpc_call(int sock, struct rpc_call *call)
{
	/* The preload library runs on other people's stacks, which may be small. */
	union {
		struct xroce_reply head;
		char bytes[SHORT_REPLY];
	} buffer;
	size_t size = sizeof(buffer.head) + call->reply_size;
	struct xroce_reply *reply = size <= sizeof(buffer) ? &buffer.head : malloc(size);
	int err;

	call->value = 0;
	call->reply_len = 0;
	call->fds.count = 0;
	err = reply ? send_request(sock, call) : -ENOMEM;
	if (!err)
		err = receive_into(sock, call, reply);
	if (err)
		message_fds_close(&call->fds);
	if (reply != &buffer.head)
		free(reply);
	return err;
}

/* The nth number on a file's first line, counting from 0. */
static unsigned long read_number(const char *path, int nth, unsigned long fallback)
{
	FILE *file = fopen(path, "re");
	unsigned long number = fallback;
	char line[64], *at = line;

	if (!file)
		return fallback;
	if (fgets(line, sizeof(line), file))
		while (nth-- >= 0)
			number = strtoul(at, &at, 10);
	fclose(file);
	return number;
}

bool uid_is_ambiguous(uid_t uid)
{
	return uid == read_number("/proc/sys/kernel/overflowuid", 0, DEFAULT_OVERFLOW_UID) &&
	       read_number("/proc/self/uid_map", 2, 0) != UINT32_MAX;
}

/* The permission to signal is checked with the real uids, and a pidfd outlasts a reused pid. */
static bool may_signal_peer(int sock)
{
	int pidfd;
	bool may;

	if (getsockopt(sock, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &(socklen_t){ sizeof(pidfd) }))
		return false;
	may = !syscall(SYS_pidfd_send_signal, pidfd, 0L, NULL, 0L);
	close(pidfd);
	return may;
}

bool ambiguous_peer_is_trusted(int sock, bool shows_our_uid)
{
	const char *trust = secure_getenv(TRUST_UNMAPPED_ENV);

	return (trust && !strcmp(trust, "1")) || (shows_our_uid && may_signal_peer(sock));
}

bool uid_is_service(uid_t uid)
{
	struct passwd entry, *found = NULL;
	char strings[1024];

	getpwnam_r(XROCE_SERVICE_USER, &entry, strings, sizeof(strings), &found);
	return found && found->pw_uid == uid;
}

static __printf(3, 4) int refuse(struct rpc *rpc, int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(rpc->problem, sizeof(rpc->problem), fmt, args);
	va_end(args);
	return err;
}

/*
 * Anyone can bind an abstract name, and a client hands its memory to whoever did. The credentials
 * are those of the call to listen(), which xroced makes before it gives up root.
 */
static int check_owner(struct rpc *rpc)
{
	socklen_t len = sizeof(struct ucred);
	struct ucred peer;
	bool ambiguous;

	if (getsockopt(rpc->sock, SOL_SOCKET, SO_PEERCRED, &peer, &len))
		return refuse(rpc, -EPERM, "cannot tell who runs xroced: %m");
	if (peer.uid == 0)
		return 0;
	ambiguous = uid_is_ambiguous(peer.uid);
	if (ambiguous ? ambiguous_peer_is_trusted(rpc->sock, peer.uid == geteuid())
		      : peer.uid == geteuid() || uid_is_service(peer.uid))
		return 0;
	if (ambiguous)
		return refuse(
			rpc, -EPERM,
			"cannot tell from this user namespace who runs xroced, which would get this program's memory; if you trust every user of this network namespace, set " TRUST_UNMAPPED_ENV
			"=1");
	return refuse(
		rpc, -EPERM,
		"xroced's socket is held by pid %d of uid %u, which is not trusted; stop it, and run xroced as root, as user " XROCE_SERVICE_USER
		" or as yourself",
		peer.pid, peer.uid);
}

static int dial(struct rpc *rpc)
{
	const char *name = secure_getenv(XROCE_SOCKET_ENV);
	bool named = name && *name;
	struct sockaddr_un addr;
	socklen_t len = abstract_address(&addr, named ? name : XROCE_SOCKET_NAME);

	rpc->sock = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (rpc->sock >= 0 &&
	    !TEMP_FAILURE_RETRY(connect(rpc->sock, (struct sockaddr *)&addr, len)))
		return 0;
	if (errno != ECONNREFUSED)
		return refuse(rpc, -errno, "cannot connect to xroced: %m");
	if (named)
		return refuse(
			rpc, -ECONNREFUSED,
			"no daemon at " XROCE_SOCKET_ENV
			"=%.108s; unset it and start `xroced IFACE`, or use `xroce run --private`",
			name);
	return refuse(
		rpc, -ECONNREFUSED,
		"no daemon in this network namespace; start `xroced IFACE` as root, or use `xroce run --private`");
}

static int hello(struct rpc *rpc)
{
	struct rpc_call call = { .op = XROCE_HELLO, .arg = XROCE_CONTROL_VERSION };
	int err = rpc_call(rpc->sock, &call);

	if (!err && call.fds.count != 1) {
		message_fds_close(&call.fds);
		err = -EPROTO;
	}
	switch (err) {
	case 0:
		rpc->sysfs = call.fds.fd[0];
		return 0;
	case -EPROTONOSUPPORT:
		return refuse(
			rpc, err,
			"version mismatch: xroced speaks protocol %u and this client %u; restart xroced, or use the xroce that was installed with it",
			call.value, XROCE_CONTROL_VERSION);
	case -EACCES:
		return refuse(rpc, err,
			      "xroced serves only the members of its --group; join that group");
	case -EPIPE:
		return refuse(rpc, err,
			      "xroced closed the connection; if it is stopping, start it again");
	case -EUSERS:
		return refuse(rpc, err, "xroced has too many connections; end some of its clients");
	default:
		return refuse(rpc, err, "xroced did not answer: %s; see its log", strerror(-err));
	}
}

int rpc_connect(struct rpc *rpc)
{
	int err;

	rpc->sysfs = -1;
	err = dial(rpc);
	if (!err)
		err = check_owner(rpc);
	if (!err)
		err = hello(rpc);
	if (err)
		rpc_close(rpc);
	return err;
}

void rpc_close(struct rpc *rpc)
{
	if (rpc->sock >= 0)
		close(rpc->sock);
	if (rpc->sysfs >= 0)
		close(rpc->sysfs);
	rpc->sock = rpc->sysfs = -1;
}

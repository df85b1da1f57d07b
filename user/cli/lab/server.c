// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/lab/server.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/log.h"
#include "base/loop.h"
#include "cli/lab/mounts.h"
#include "cli/lab/namespaces.h"
#include "cli/lab/network.h"
#include "cli/run/hosts.h"
#include "cli/run/process.h"

struct server {
	const char *name;
	struct lab_info info;
	struct loop loop;
	struct bridge bridge;
	struct message_fds base; /* the bridge's namespaces, from which each host starts */
	struct message_fds replies[MAX_HOSTS + 1];
};

/* A listening socket or a connection. */
struct endpoint {
	struct watch watch;
	struct server *server;
	int sock;
};

/* Closes the socket if it fails. */
static bool watch_socket(struct server *server, int sock, void (*ready)(struct watch *))
{
	struct endpoint *endpoint = malloc(sizeof(*endpoint));

	if (endpoint) {
		*endpoint = (struct endpoint){ { ready }, server, sock };
		if (!loop_watch(&server->loop, sock, EPOLLIN, &endpoint->watch))
			return true;
	}
	log_line("cannot watch a socket: %m");
	free(endpoint);
	close(sock);
	return false;
}

static void answer(struct watch *watch)
{
	struct endpoint *client = container_of(watch, struct endpoint, watch);
	struct server *server = client->server;
	uint32_t host;

	if (message_receive(client->sock, &host, sizeof(host), NULL, 0) == sizeof(host))
		message_send(client->sock, &server->info, sizeof(server->info),
			     host <= server->info.host_count ? &server->replies[host] : NULL, 0);
	close(client->sock);
	free(client);
}

static void accept_client(struct watch *watch)
{
	struct endpoint *listener = container_of(watch, struct endpoint, watch);
	int sock = accept4(listener->sock, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (sock >= 0 && lab_peer_is_owner(sock))
		watch_socket(listener->server, sock, answer);
	else if (sock >= 0)
		close(sock);
}

static bool listen_here(struct server *server)
{
	int sock = lab_listen(server->name);

	return sock >= 0 && watch_socket(server, sock, accept_client);
}

static bool set_host_name(unsigned int host)
{
	char name[16];

	if (!sethostname(name, snprintf(name, sizeof(name), "h%u", host)))
		return true;
	log_line("cannot name host %s: %m", name);
	return false;
}

/* UCX takes processes with one IPC namespace to be on one host, and would use shared memory. */
static bool make_host(struct server *server, unsigned int host)
{
	if (!namespaces_enter(&server->base) ||
	    !namespaces_unshare(CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWNS))
		return false;
	/* A container that masks parts of /sys forbids this. Most programs do not look there. */
	if (!mount_sysfs() && host == 1)
		log_line(
			"cannot mount /sys: %m; /sys/class/net will not show the lab's interfaces");
	return set_host_name(host) &&
	       bridge_connect_host(&server->bridge, host, server->info.host_count) &&
	       listen_here(server) && namespaces_open(&server->replies[host]);
}

static bool make_hosts(struct server *server)
{
	bool done = (server->info.is_privileged || namespaces_unshare_user()) &&
		    namespaces_unshare(CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWNS) &&
		    mount_host_names(server->info.host_count) && bridge_create(&server->bridge) &&
		    namespaces_open(&server->base);

	for (unsigned int host = 1; done && host <= server->info.host_count; host++)
		done = make_host(server, host);
	/* On no host, so that a program which ends all of a host's processes spares this one. */
	return done && namespaces_enter(&server->base);
}

void lab_serve(const char *name, struct lab_info info, int ready)
{
	static struct server server;
	struct watch *watch;

	server.name = name;
	server.info = info;
	server.replies[0] = (struct message_fds){ .fd = { pidfd_open(getppid(), 0) }, .count = 1 };
	if (server.replies[0].fd[0] < 0 || loop_open(&server.loop)) {
		log_line("cannot start the lab's server: %m");
		return;
	}
	/* Each host takes five. */
	raise_descriptor_limit();
	if (!listen_here(&server) || !make_hosts(&server) || write(ready, "\n", 1) != 1)
		return;
	close(ready);
	redirect_to_null(STDERR_FILENO);
	for (;;)
		if (loop_wait(&server.loop, &watch) && watch)
			watch->ready(watch);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/lab/hosts.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/lab/enter.h"
#include "cli/lab/namespaces.h"
#include "cli/lab/network.h"
#include "cli/lab/server.h"
#include "cli/run/supervisor.h"

static bool start_server(const struct lab *lab, struct supervisor *supervisor)
{
	struct lab_info info = { lab->hosts.count, namespaces_are_permitted() };
	int ready;
	pid_t pid;

	if (!info.is_privileged && !namespaces_unshare_user())
		return false;
	pid = service_fork(supervisor, "the lab", -1, &ready);
	if (pid == 0) {
		lab_serve(lab->name, info, ready);
		_exit(EXIT_RUN_FAILED);
	}
	return pid > 0 && services_await(supervisor);
}

static _Noreturn void exec_daemon(const struct supervisor *supervisor, struct lab_info info,
				  const struct message_fds *host, int ready)
{
	/* Without --link, root's daemon too takes the UDP link where XDP is not permitted. */
	static const char *const any_link[] = { LAB_INTERFACE, NULL };
	static const char *const udp_link[] = { "--link", "udp", LAB_INTERFACE, NULL };

	/* A service manager is waiting for some other program. */
	unsetenv("NOTIFY_SOCKET");
	if (!namespaces_enter(host))
		_exit(EXIT_RUN_FAILED);
	service_exec_daemon(supervisor, ready, info.is_privileged ? any_link : udp_link);
}

static bool start_daemon(struct lab *lab, struct supervisor *supervisor, unsigned int host)
{
	struct message_fds fds;
	struct lab_info info;
	struct stat network;
	char name[32];
	int ready;
	pid_t pid;

	if (!lab_open_host(lab->name, host, &info, &fds))
		return false;
	snprintf(name, sizeof(name), "the daemon of h%u", host);
	lab->logs[host] = memfd_create("xroced.log", MFD_CLOEXEC);
	if (lab->logs[host] < 0 || fstat(fds.fd[HOST_NET], &network)) {
		log_line("cannot start %s: %m", name);
		return false;
	}
	lab->networks[host] = network.st_ino;
	lab->nsfs = network.st_dev;
	pid = service_fork(supervisor, name, lab->logs[host], &ready);
	if (pid == 0)
		exec_daemon(supervisor, info, &fds, ready);
	/* The network namespace stays open, so that no stranger's can get its inode. */
	for (unsigned int i = 0; i < fds.count; i++)
		if (i != HOST_NET)
			close(fds.fd[i]);
	return pid > 0;
}

static bool start(struct hosts *hosts, struct supervisor *supervisor)
{
	struct lab *lab = container_of(hosts, struct lab, hosts);
	bool done = start_server(lab, supervisor);

	for (unsigned int host = 1; done && host <= hosts->count; host++)
		done = start_daemon(lab, supervisor, host);
	return done && services_await(supervisor);
}

static bool enter(const struct hosts *hosts, unsigned int host)
{
	return lab_enter(container_of(hosts, struct lab, hosts)->name, host);
}

static bool contain(const struct hosts *hosts, pid_t pid)
{
	const struct lab *lab = container_of(hosts, struct lab, hosts);
	struct stat network;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
	if (stat(path, &network) || network.st_dev != lab->nsfs)
		return false;
	for (unsigned int host = 1; host <= hosts->count; host++)
		if (lab->networks[host] == network.st_ino)
			return true;
	return false;
}

void lab_init(struct lab *lab, const char *name, unsigned int host_count)
{
	*lab = (struct lab){ .name = name };
	lab->hosts = (struct hosts){ .count = host_count,
				     .start = start,
				     .enter = enter,
				     .contain = contain,
				     .logs = lab->logs };
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroced: claim the namespace, then split into a privileged parent and the child that serves. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/log.h"
#include "base/message.h"
#include "daemon/control.h"
#include "daemon/log_queue.h"
#include "daemon/priority.h"
#include "daemon/sandbox.h"
#include "daemon/supervisor.h"
#include "link/udp.h"

#define RUN_DIR		    "/run/xroce"
#define PREDECESSOR_WAIT    (1 * SEC)
#define PREDECESSOR_POLL_US 5000

/* A daemon that was killed a moment ago holds the name until both of its processes have gone. */
static int bind_patiently(int fd, const struct sockaddr_un *addr, socklen_t len)
{
	uint64_t deadline = clock_now() + PREDECESSOR_WAIT;
	int err;

	while ((err = bind(fd, (const struct sockaddr *)addr, len)) && errno == EADDRINUSE &&
	       clock_now() < deadline)
		usleep(PREDECESSOR_POLL_US);
	return err;
}

static void explain_rival(const struct sockaddr_un *addr, socklen_t len)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct ucred rival = { .uid = geteuid() };

	if (fd >= 0 && !connect(fd, (const struct sockaddr *)addr, len))
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &rival, &(socklen_t){ sizeof(rival) });
	if (rival.uid == geteuid())
		log_line(
			"another xroced already serves this network namespace; stop it, or give one daemon all the interfaces, as in `xroced eth0 eth1`");
	else if (!rival.uid)
		log_line(
			"root's xroced (pid %d) already serves this network namespace, and every user in it; run your program with `xroce run`",
			rival.pid);
	else
		log_line(
			"the xroced of uid %u (pid %d) already serves this network namespace, and RoCE's one UDP port allows no second; use `xroce run --private`, or have root run one daemon for every user",
			rival.uid, rival.pid);
	if (fd >= 0)
		close(fd);
}

/* An abstract name belongs to a network namespace and dies with its owner: it is also our lock. */
static int listen_for_clients(const struct options *options)
{
	const char *name = options->private ? getenv(XROCE_SOCKET_ENV) : NULL;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un addr;
	socklen_t len = abstract_address(&addr, name ? name : XROCE_SOCKET_NAME);

	/* Each connection inherits this option, and its requests then say who sent them. */
	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) &&
	    !bind_patiently(fd, &addr, len) && !listen(fd, SOMAXCONN))
		return fd;
	if (errno == EADDRINUSE)
		explain_rival(&addr, len);
	else
		log_line("cannot listen for clients: %m");
	return -1;
}

static int hold_udp_port(void)
{
	int fd = udp_bind(0, 0);

	if (fd < 0)
		log_line(
			"cannot hold UDP port %d (%s); if Soft-RoCE uses this interface, remove it with `rdma link delete`",
			XROCE_UDP_PORT, strerror(-fd));
	return max(fd, -1);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* A fixed name lets the next daemon clear up after one that was killed. */
static int make_sysfs_dir(const struct options *options, char path[PATH_MAX])
{
	const char *tmp = getenv("TMPDIR");
	struct stat ns;
	bool made = false;

	if (!options->private && !stat("/proc/self/ns/net", &ns) &&
	    (!mkdir(RUN_DIR, 0755) || errno == EEXIST)) {
		snprintf(path, PATH_MAX, RUN_DIR "/net-%ju", (uintmax_t)ns.st_ino);
		remove_tree(path);
		made = !mkdir(path, 0755);
	}
	if (!made) {
		snprintf(path, PATH_MAX, "%s/xroce-XXXXXX", tmp && *tmp ? tmp : "/tmp");
		made = mkdtemp(path) && !chmod(path, 0755);
	}
	if (made)
		return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	log_line("cannot make %s: %m; set TMPDIR to a writable directory", path);
	return -1;
}

/* Both processes close the descriptor, which must not free a standard stream's number. */
static bool take_ready_fd(struct options *options)
{
	int given = options->ready_fd;

	if (given < 0)
		return true;
	if (!descriptor_check_writable(given, "--ready-fd"))
		return false;
	options->ready_fd = fcntl(given, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (options->ready_fd < 0) {
		log_line("cannot duplicate descriptor %d of --ready-fd: %m", given);
		return false;
	}
	if (given != STDERR_FILENO)
		close(given);
	return true;
}

static void prepare_process(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGHUP);
	sigaddset(&stop, SIGALRM); /* in the child, it is the control thread's watchdog */
	sigprocmask(SIG_SETMASK, &stop, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	umask(022);
	reserve_standard_descriptors();
	raise_descriptor_limit();
}

static int split(const struct options *options, struct inheritance *gets)
{
	int channel[2], priorities = priority_raise(options->busy_poll), err;
	pid_t child;

	if (priorities < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) ||
	    (child = fork()) < 0) {
		log_line("cannot start the serving process: %m");
		return EXIT_FAILURE;
	}
	if (!child) {
		close(channel[0]);
		supervisor_close_inherited(options);
		gets->supervisor = channel[1];
		exit(control_main(options, gets));
	}
	close(channel[1]);
	if (gets->udp_port >= 0)
		close(gets->udp_port);
	if (options->ready_fd >= 0)
		close(options->ready_fd);
	/* The child waits for our answers, so we must not wait for standard error either. */
	err = log_queue_start();
	if (err)
		log_line("cannot start the thread that writes the log: %s", strerror(-err));
	/* Keep the name until we have cleaned up, so the next daemon finds nothing of us. */
	return supervisor_run(options, channel[0], priorities, child);
}

static int serve(const struct options *options, struct inheritance *gets)
{
	char sysfs[PATH_MAX];
	int status;

	gets->udp_port = options->link == XROCE_LINK_XDP ? hold_udp_port() : -1;
	gets->sysfs = make_sysfs_dir(options, sysfs);
	if (gets->sysfs < 0)
		return EXIT_FAILURE;
	status = split(options, gets);
	remove_tree(sysfs);
	return status;
}

int main(int argc, char **argv)
{
	struct inheritance gets;
	struct options options;
	int status;

	options_parse(&options, argc, argv);
	if (!take_ready_fd(&options))
		return EXIT_FAILURE;
	prepare_process();
	gets.listener = listen_for_clients(&options);
	if (gets.listener < 0)
		return EXIT_FAILURE;
	status = supervisor_prepare(&options) ? serve(&options, &gets) : EXIT_FAILURE;
	supervisor_retire(&options);
	return status;
}

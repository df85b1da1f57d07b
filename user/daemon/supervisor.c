// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/supervisor.h"

#include <errno.h>
#include <net/if_arp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/message.h"
#include "daemon/notify.h"
#include "daemon/priority.h"
#include "link/xdp/packet_socket.h"
#include "link/xdp/xsk_setup.h"

#define STOP_GRACE_MS	 5000
#define BUSY_POLL_USEC	 20
#define BUSY_POLL_BUDGET 64

enum parent_op {
	PARENT_PROGRAM, /* arg: the ifindex. Find its program again; attach one if there is none */
	PARENT_MAP,	/* arg: an enum loader_map */
	PARENT_TALLY,
	PARENT_SOCKET,
	PARENT_PACKET_SOCKET,
	PARENT_LEAVE_XDP,
	PARENT_READY,
};

struct parent_request {
	uint32_t op, port, arg;
	struct xsk_size size; /* for PARENT_SOCKET */
};

struct parent_reply {
	int32_t error;
	uint32_t prog_id; /* the one that the interface shows */
	uint32_t mode;
};

static struct loader_program programs[XROCE_MAX_DEVICES];
static bool held[XROCE_MAX_DEVICES];
static int successors[XROCE_MAX_DEVICES]; /* of interfaces that were deleted */

static int find_interface(const struct options *options, uint32_t port)
{
	return successors[port] ?: options->ifindexes[port];
}

/* The child may move a port only from an interface that is gone to one with the given name. */
static int move_port(const struct options *options, uint32_t port, int ifindex)
{
	char name[IF_NAMESIZE];

	if (ifindex == find_interface(options, port))
		return 0;
	if (ifindex <= 0 || if_indextoname(find_interface(options, port), name) ||
	    (int)if_nametoindex(options->ifnames[port]) != ifindex) {
		log_limited("%s was renamed or replaced while it was being taken over",
			    options->ifnames[port]);
		return -ENODEV;
	}
	successors[port] = ifindex;
	return 0;
}

static void retire(uint32_t port)
{
	if (held[port])
		loader_retire(&programs[port]);
	held[port] = false;
}

static int acquire(const struct options *options, uint32_t port, char why[LOADER_WHY_LEN])
{
	struct loader_program *prog = &programs[port], found;
	int ifindex = find_interface(options, port), err;

	if (held[port] && !loader_adopt(&found, ifindex, why)) {
		bool same = found.prog_id == prog->prog_id;

		/* libxdp makes a new one whenever a program comes or goes. */
		if (same)
			prog->dispatcher_id = found.dispatcher_id;
		loader_release(&found);
		if (same)
			return 0;
	}
	retire(port);
	err = loader_acquire(prog, ifindex,
			     options->mode
				     ?: options->batch ? LOADER_MODE_AUTO
						       : LOADER_MODE_PREFER_NATIVE,
			     why);
	if (why[0])
		log_limited("%s", why);
	if (err)
		return err;
	held[port] = true;
	log_line("%s: %s the XDP program in %s mode%s", options->ifnames[port],
		 prog->is_ours ? "attached" : "adopted", loader_mode_name(prog->mode),
		 prog->dispatcher_id ? ", in libxdp's dispatcher" : "");
	return 0;
}

/* Whether this process has AF_XDP at all. Other trouble is explained when it makes its sockets. */
static int try_socket(char why[LOADER_WHY_LEN])
{
	int fd = socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0), err = -errno;

	if (fd >= 0)
		return close(fd);
	if (err != -EPERM && err != -EAFNOSUPPORT)
		return 0;
	snprintf(why, LOADER_WHY_LEN, "%s",
		 err == -EPERM ? "no privilege to open an AF_XDP socket; that needs CAP_NET_RAW"
			       : "this kernel or container has no AF_XDP sockets");
	log_line("%s", why);
	return -EPERM;
}

/* The XDP link reads and writes Ethernet headers, which a tunnel may not have. */
static int check_headers(const struct options *options, char why[LOADER_WHY_LEN])
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), err = 0;

	for (uint32_t i = 0; fd >= 0 && !err && i < options->interface_count; i++) {
		struct ifreq request = { 0 };

		snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", options->ifnames[i]);
		if (ioctl(fd, SIOCGIFHWADDR, &request) ||
		    request.ifr_hwaddr.sa_family == ARPHRD_ETHER ||
		    request.ifr_hwaddr.sa_family == ARPHRD_LOOPBACK)
			continue;
		snprintf(why, LOADER_WHY_LEN,
			 "%s is not Ethernet, so only the UDP link can serve it",
			 options->ifnames[i]);
		log_line("%s", why);
		err = -ENOSYS;
	}
	if (fd >= 0)
		close(fd);
	return err;
}

bool supervisor_prepare(struct options *options)
{
	char why[LOADER_WHY_LEN];
	int err = options->link == XROCE_LINK_XDP ? check_headers(options, why) : 0;

	if (!err && options->link_may_change)
		err = try_socket(why);
	for (uint32_t i = 0;
	     !err && options->link == XROCE_LINK_XDP && i < options->interface_count; i++)
		err = acquire(options, i, why);
	if (!options->link_may_change ||
	    (err != -EPERM && err != -ENOSYS && err != -EEXIST && err != -EBUSY))
		return !err;
	supervisor_retire(options);
	options->link = XROCE_LINK_UDP;
	memcpy(options->fallback_cause, why, sizeof(why));
	log_line(FALLBACK_NOTICE);
	return true;
}

void supervisor_retire(const struct options *options)
{
	for (uint32_t i = 0; i < options->interface_count; i++)
		retire(i);
}

void supervisor_close_inherited(const struct options *options)
{
	for (uint32_t i = 0; i < options->interface_count; i++)
		if (held[i])
			loader_release(&programs[i]);
}

static int make_socket(const struct options *options, struct xsk_size size, struct message_fds *fds)
{
	int err = size.rx_entries < RX_RING_MIN || size.rx_entries > RX_RING_MAX ||
				  size.driver_chunks > RX_RING_MAX || size.tx_slots > XSK_TX_SLOTS
			  ? -EINVAL
			  : xsk_create(size, &fds->fd[0], &fds->fd[1]);

	if (err)
		return err;
	fds->count = 2;
	if (options->busy_poll &&
	    (setsockopt(fds->fd[0], SOL_SOCKET, SO_PREFER_BUSY_POLL, &(int){ 1 }, sizeof(int)) ||
	     setsockopt(fds->fd[0], SOL_SOCKET, SO_BUSY_POLL, &(int){ BUSY_POLL_USEC },
			sizeof(int)) ||
	     setsockopt(fds->fd[0], SOL_SOCKET, SO_BUSY_POLL_BUDGET, &(int){ BUSY_POLL_BUDGET },
			sizeof(int))))
		log_limited(
			"the kernel refuses preferred busy polling (%m); only the rings will be polled");
	return 0;
}

static int give(struct message_fds *fds, int fd)
{
	if (fd < 0)
		return fd;
	fds->fd[fds->count++] = fd;
	return 0;
}

/* The child is not trusted either. */
static int run_op(const struct options *options, const struct parent_request *request,
		  struct message_fds *fds)
{
	char why[LOADER_WHY_LEN];
	int err;

	if (request->port >= options->interface_count)
		return -EINVAL;
	if (request->op == PARENT_READY) {
		notify_manager("READY=1");
		return 0;
	}
	if (options->link != XROCE_LINK_XDP)
		return -EINVAL;
	if (request->op == PARENT_LEAVE_XDP) {
		supervisor_retire(options);
		return 0;
	}
	if (request->op == PARENT_PACKET_SOCKET)
		return give(fds, packet_socket_create(find_interface(options, request->port)));
	if (request->op == PARENT_SOCKET)
		return make_socket(options, request->size, fds);
	if (request->op == PARENT_PROGRAM)
		return move_port(options, request->port, request->arg)
			       ?: acquire(options, request->port, why);
	if (!held[request->port])
		return -ENOENT;
	if (request->op == PARENT_MAP && request->arg < LOADER_MAPS)
		return give(fds, dup(programs[request->port].map_fd[request->arg])) ? -errno : 0;
	if (request->op != PARENT_TALLY)
		return -EINVAL;
	err = give(fds, loader_load_tally(&programs[request->port], why));
	if (err)
		log_limited("%s", why);
	return err;
}

/* Returns false once the child has gone. */
static bool serve(const struct options *options, int channel)
{
	struct message_fds fds = { .count = 0 };
	struct parent_reply answer = { 0 };
	struct parent_request request;

	if (message_receive(channel, &request, sizeof(request), NULL, 0) != sizeof(request))
		return false;
	answer.error = run_op(options, &request, &fds);
	if (!answer.error) {
		answer.prog_id =
			programs[request.port].dispatcher_id ?: programs[request.port].prog_id;
		answer.mode = programs[request.port].mode;
	}
	message_send(channel, &answer, sizeof(answer), &fds, MSG_DONTWAIT);
	message_fds_close(&fds);
	return true;
}

static int reap(pid_t child, int channel)
{
	struct pollfd gone = { .fd = channel };
	int status;

	/* The child sees the end of the channel, and cleans up. */
	shutdown(channel, SHUT_WR);
	if (TEMP_FAILURE_RETRY(poll(&gone, 1, STOP_GRACE_MS)) != 1)
		kill(child, SIGKILL);
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return EXIT_FAILURE;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	log_line("the serving process died: %s", strsignal(WTERMSIG(status)));
	return EXIT_FAILURE;
}

int supervisor_run(const struct options *options, int channel, int priorities, pid_t child)
{
	struct pollfd fds[] = { { .fd = channel, .events = POLLIN },
				{ .events = POLLIN },
				{ .fd = priorities, .events = POLLIN } };
	sigset_t stop;

	/* main() has blocked exactly the signals that ask us to stop. */
	sigprocmask(SIG_BLOCK, NULL, &stop);
	fds[1].fd = signalfd(-1, &stop, SFD_CLOEXEC);
	while (fds[1].fd >= 0 && TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1)) > 0 &&
	       !fds[1].revents) {
		if (fds[2].revents)
			priority_serve(child);
		if (fds[0].revents && !serve(options, channel))
			break;
	}
	/* A private daemon's manager, if there is one, is waiting for some other program. */
	if (fds[1].revents && !options->private)
		notify_manager("STOPPING=1");
	return reap(child, channel);
}

static int ask(int channel, struct parent_request request, struct parent_reply *answer,
	       struct message_fds *fds, unsigned int count)
{
	if (message_send(channel, &request, sizeof(request), NULL, 0) < 0 ||
	    message_receive(channel, answer, sizeof(*answer), fds, 0) != sizeof(*answer))
		return -EPIPE;
	if (!answer->error && fds->count == count)
		return 0;
	message_fds_close(fds);
	return answer->error ? answer->error : -EMFILE;
}

int supervisor_get_filter(int channel, uint32_t port, int ifindex, struct filter *filter)
{
	int all[LOADER_MAPS + 1], count = 0;
	struct message_fds fds;
	struct parent_reply answer;
	int err = ask(channel,
		      (struct parent_request){ .op = PARENT_PROGRAM, .port = port, .arg = ifindex },
		      &answer, &fds, 0);

	while (!err && count <= LOADER_MAPS) {
		err = ask(channel,
			  (struct parent_request){ .op = count < LOADER_MAPS ? PARENT_MAP
									     : PARENT_TALLY,
						   .port = port,
						   .arg = count },
			  &answer, &fds, 1);
		if (err == -EBADF && count == LOADER_MAP_QUEUES) {
			fds.fd[0] = -1;
			err = 0;
		}
		if (!err)
			all[count++] = fds.fd[0];
	}
	if (err) {
		while (count)
			close(all[--count]);
		return err;
	}
	*filter = (struct filter){ .attached = true,
				   .prog_id = answer.prog_id,
				   .mode = answer.mode,
				   .tally_fd = all[LOADER_MAPS] };
	memcpy(filter->map_fd, all, sizeof(filter->map_fd));
	return 0;
}

int supervisor_get_socket(int channel, struct xsk_size size, int *socket_fd, int *umem_fd)
{
	struct message_fds fds;
	struct parent_reply answer;
	int err = ask(channel, (struct parent_request){ .op = PARENT_SOCKET, .size = size },
		      &answer, &fds, 2);

	if (err)
		return err;
	*socket_fd = fds.fd[0];
	*umem_fd = fds.fd[1];
	return 0;
}

int supervisor_get_packet_socket(int channel, uint32_t port)
{
	struct message_fds fds;
	struct parent_reply answer;
	int err = ask(channel, (struct parent_request){ .op = PARENT_PACKET_SOCKET, .port = port },
		      &answer, &fds, 1);

	return err ?: fds.fd[0];
}

void supervisor_leave_xdp(int channel)
{
	struct message_fds fds;
	struct parent_reply answer;

	ask(channel, (struct parent_request){ .op = PARENT_LEAVE_XDP }, &answer, &fds, 0);
}

void supervisor_report_ready(int channel)
{
	struct message_fds fds;
	struct parent_reply answer;

	ask(channel, (struct parent_request){ .op = PARENT_READY }, &answer, &fds, 0);
}

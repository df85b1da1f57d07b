// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A descriptor is closed while another thread uses it. */
#include <sched.h>
#include <sys/socket.h>

#include "rig.h"

#define ROUNDS 150

/* A thread that repeats a call until it fails. */
struct user {
	pthread_t thread;
	int (*call)(void *arg); /* returns 0 or an errno */
	void *arg;
	_Atomic int calls;
	int error;
};

static void *repeat(void *arg)
{
	struct user *user = arg;

	while (!(user->error = user->call(user->arg)))
		if (++user->calls % 64 == 0)
			sched_yield();
	return NULL;
}

static void start_user(struct user *user, int (*call)(void *arg), void *arg)
{
	*user = (struct user){ .call = call, .arg = arg };
	CHECK(!pthread_create(&user->thread, NULL, repeat, user));
	while (!user->calls)
		sched_yield();
}

static int join_user(struct user *user)
{
	CHECK(!pthread_join(user->thread, NULL));
	return user->error;
}

/* Each way leaves a number to which writing gives EBADF. */
static void take_away(int fd, int round)
{
	int read_only;

	switch (round % 3) {
	case 0:
		CHECK(!close(fd));
		break;
	case 1:
		CHECK(!close_range(fd, fd, 0));
		break;
	default:
		read_only = open("/dev/null", O_RDONLY);
		CHECK(dup2(read_only, fd) == fd && !close(read_only));
	}
}

static int poll_cm_channel(void *channel)
{
	CHECK(get_cm_event(channel) == -1);
	return errno == EAGAIN ? 0 : errno;
}

/* rdma_destroy_event_channel() would free the structure under the other thread. */
static struct rdma_event_channel open_nonblocking_channel(void)
{
	struct rdma_event_channel channel = { open("/dev/infiniband/rdma_cm",
						   O_RDWR | O_NONBLOCK) };

	CHECK(channel.fd >= 0);
	return channel;
}

CASE(cm_channel_closed_under_a_poller)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct rdma_event_channel channel = open_nonblocking_channel();
		struct user user;

		start_user(&user, poll_cm_channel, &channel);
		take_away(channel.fd, round);
		CHECK(join_user(&user) == EBADF);
	}
}

static int create_and_destroy_id(void *channel)
{
	struct rdma_cm_id *id;

	if (rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) || rdma_destroy_id(id))
		return errno;
	return 0;
}

CASE(cm_channel_closed_under_commands)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct rdma_event_channel channel = open_nonblocking_channel();
		struct user user;

		start_user(&user, create_and_destroy_id, &channel);
		take_away(channel.fd, round);
		CHECK(join_user(&user) == EBADF);
	}
}

static _Atomic bool finished;

static int write_until_finished(void *fd)
{
	CHECK(write(*(int *)fd, "x", 1) == -1 && (errno == EINVAL || errno == EBADF));
	return finished;
}

/* ThreadSanitizer may have the number for a moment: it opens files to match a suppression. */
static void reopen_channel(int fd)
{
	int opened;

	CHECK(!close(fd));
	while ((opened = open_nonblocking_channel().fd) != fd)
		CHECK(!close(opened));
}

CASE(cm_channel_reopened_under_a_writer)
{
	struct rdma_event_channel channel = open_nonblocking_channel();
	struct user user;

	start_user(&user, write_until_finished, &channel.fd);
	for (int round = 0; round < 10 * ROUNDS; round++)
		reopen_channel(channel.fd);
	finished = true;
	join_user(&user);
}

static volatile sig_atomic_t broken_pipes;

static void count_broken_pipe(int signo)
{
	broken_pipes++;
}

CASE(socket_in_a_cm_channels_place_is_ordinary)
{
	int fd = open_nonblocking_channel().fd, ends[2];
	char byte;

	CHECK(signal(SIGPIPE, count_broken_pipe) != SIG_ERR);
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && dup2(ends[0], fd) == fd);
	CHECK(write(fd, "x", 1) == 1 && read(ends[1], &byte, 1) == 1 && byte == 'x');
	CHECK(!close(ends[1]));
	fd = open_nonblocking_channel().fd;
	CHECK(dup2(ends[0], fd) == fd);
	FAILS(write(fd, "x", 1), EPIPE);
	CHECK(broken_pipes == 1);
	CHECK(read(fd, &byte, 1) == 0);
}

/* Everything on the data path. The QPs are in error, so each request completes, if it has time. */
static int post_and_poll(void *arg)
{
	struct rig *rig = arg;
	int err = ibv_req_notify_cq(rig->cq, 1);

	if (!err)
		err = rig_post_recv(rig, 0);
	if (!err || err == ENOMEM)
		err = rig_post_send(rig, 0);
	if (!ibv_start_poll(rig->cq_ex, &(struct ibv_poll_cq_attr){ 0 })) {
		while (!ibv_next_poll(rig->cq_ex))
			;
		ibv_end_poll(rig->cq_ex);
	}
	return err == ENOMEM ? 0 : err;
}

static int query_port(void *context)
{
	struct ibv_port_attr attr;

	return ibv_query_port(context, 1, &attr);
}

CASE(device_closed_under_posts_and_commands)
{
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };

	for (int round = 0; round < ROUNDS / 3; round++) {
		struct user poster, querier;
		struct rig rig;

		rig_open(&rig);
		CHECK(!ibv_modify_qp(rig.sender, &error, IBV_QP_STATE));
		CHECK(!ibv_modify_qp(rig.receiver, &error, IBV_QP_STATE));
		start_user(&poster, post_and_poll, &rig);
		start_user(&querier, query_port, rig.context);
		take_away(rig.context->cmd_fd, round);
		CHECK(join_user(&poster) == EBADF && join_user(&querier) == EBADF);
	}
}

CASE(completion_channel_closed_under_a_waiter)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(open_device());
	struct blocked waiter;

	CHECK(channel);
	FAILS(write(channel->fd, "x", 1), EINVAL);
	block_in(&waiter, get_cq_event, channel);
	CHECK(!close(channel->fd));
	CHECK(!pthread_join(waiter.thread, NULL) && waiter.result == -1 && waiter.error == EIO);
}

static int exchange_until_finished(void *rig)
{
	rig_exchange(rig);
	return finished;
}

/* The library keeps moving its descriptors out of the way, the one that wakes the daemon too. */
CASE(descriptors_overwritten_under_a_poster)
{
	struct user user;
	struct rig rig;
	int ends[2];
	char byte;

	rig_open(&rig);
	CHECK(!pipe2(ends, O_NONBLOCK));
	start_user(&user, exchange_until_finished, &rig);
	while (user.calls < 100)
		for (int fd = 512; fd < 528; fd++)
			CHECK(dup2(ends[1], fd) == fd && !close(fd));
	finished = true;
	join_user(&user);
	FAILS(read(ends[0], &byte, 1), EAGAIN);
}

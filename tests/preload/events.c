// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* rdma_get_cm_event() is a write() that blocks. */
#include <poll.h>

#include "rig.h"

static struct rdma_event_channel *open_channel(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	CHECK(channel);
	return channel;
}

static void expect_event(struct blocked *blocked)
{
	CHECK(!pthread_join(blocked->thread, NULL) && blocked->result == 0);
}

CASE(cm_channel_can_be_polled)
{
	struct rdma_event_channel *channel = open_channel();
	struct pollfd input = { channel->fd, POLLIN, 0 };

	CHECK(!fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	FAILS(get_cm_event(channel), EAGAIN);
	resolve_loopback(channel);
	CHECK(poll(&input, 1, -1) == 1 && !get_cm_event(channel));
	CHECK(poll(&input, 1, 0) == 0);
	FAILS(get_cm_event(channel), EAGAIN);
}

CASE(every_cm_waiter_gets_an_event)
{
	struct rdma_event_channel *channel = open_channel();
	struct blocked waiters[8];

	for (int round = 0; round < 20; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
			block_in(&waiters[i], get_cm_event, channel);
		for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
			resolve_loopback(channel);
		for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
			expect_event(&waiters[i]);
	}
}

CASE(cm_waiter_can_be_cancelled)
{
	struct rdma_event_channel *channel = open_channel();
	struct blocked waiter;
	void *result;

	block_in(&waiter, get_cm_event, channel);
	CHECK(!pthread_cancel(waiter.thread) && !pthread_join(waiter.thread, &result));
	CHECK(result == PTHREAD_CANCELED);
	resolve_loopback(channel);
	CHECK(!get_cm_event(channel));
}

static _Atomic int signals_seen;

static void count_signal(int signo)
{
	signals_seen++;
}

static void interrupt(struct blocked *waiter, int flags)
{
	int before = signals_seen;

	CHECK(!sigaction(SIGUSR1,
			 &(struct sigaction){ .sa_handler = count_signal, .sa_flags = flags },
			 NULL));
	CHECK(!pthread_kill(waiter->thread, SIGUSR1));
	AWAIT(signals_seen > before);
}

CASE(cm_waiter_follows_sa_restart)
{
	struct rdma_event_channel *channel = open_channel();
	struct blocked waiter;

	block_in(&waiter, get_cm_event, channel);
	interrupt(&waiter, 0);
	CHECK(!pthread_join(waiter.thread, NULL) && waiter.result == -1 && waiter.error == EINTR);

	block_in(&waiter, get_cm_event, channel);
	interrupt(&waiter, SA_RESTART);
	resolve_loopback(channel);
	expect_event(&waiter);
}

CASE(closing_a_cm_channel_leaves_its_waiter_asleep)
{
	struct rdma_event_channel *channel = open_channel();
	struct blocked waiter;

	block_in(&waiter, get_cm_event, channel);
	CHECK(!close(channel->fd));
	check_device_works();
	AWAIT(is_asleep(&waiter));
	CHECK(pthread_tryjoin_np(waiter.thread, NULL) == EBUSY);
	FAILS(get_cm_event(channel), EBADF);
	CHECK(!pthread_cancel(waiter.thread) && !pthread_join(waiter.thread, NULL));
}

CASE(cm_id_takes_options_and_migrates)
{
	struct rdma_event_channel *old = open_channel(), *new = open_channel();
	struct rdma_cm_id *id = resolve_loopback(old);
	uint8_t tos = 0x28;

	CHECK(!get_cm_event(old));
	CHECK(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)));
	CHECK(!rdma_migrate_id(id, new));
	rdma_destroy_event_channel(old);
	CHECK(!rdma_resolve_route(id, 60000) && !get_cm_event(new));
	CHECK(id->route.path_rec && id->route.path_rec->traffic_class == tos);
	CHECK(!rdma_destroy_id(id));
}

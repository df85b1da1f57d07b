// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "base/loop.h"

#include <errno.h>
#include <sys/epoll.h>

int loop_open(struct loop *loop)
{
	*loop = (struct loop){ .epoll_fd = epoll_create1(EPOLL_CLOEXEC) };
	return loop->epoll_fd < 0 ? -errno : 0;
}

static int control(struct loop *loop, int op, int fd, uint32_t events, struct watch *watch)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	return epoll_ctl(loop->epoll_fd, op, fd, &event) ? -errno : 0;
}

int loop_watch(struct loop *loop, int fd, uint32_t events, struct watch *watch)
{
	return control(loop, EPOLL_CTL_ADD, fd, events, watch);
}

int loop_change(struct loop *loop, int fd, uint32_t events, struct watch *watch)
{
	return control(loop, EPOLL_CTL_MOD, fd, events, watch);
}

void loop_unwatch(struct loop *loop, int fd)
{
	control(loop, EPOLL_CTL_DEL, fd, 0, NULL);
}

bool loop_wait(struct loop *loop, struct watch **ready)
{
	uint64_t now = clock_now(), next = max(timers_next(&loop->timers), now);
	struct epoll_event event = { .data.ptr = NULL };
	int count = epoll_wait(loop->epoll_fd, &event, 1,
			       next == NEVER ? -1 : (int)DIV_ROUND_UP(next - now, MSEC));

	*ready = event.data.ptr;
	return count >= 0;
}

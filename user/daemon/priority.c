// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/priority.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/util.h"

#define LOWEST_REAL_TIME 1
#define SHORTEST_SLICE	 (100 * USEC)
#define REPEAT_PERIOD	 MSEC

/* The first version of struct sched_attr, whose header clashes with the C library's. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

/* As the daemon was started. */
static int usual_nice;
/* The furthest ahead that it could get. */
static struct scheduling raised;
/* A pipe of thread ids, from the serving process to its parent. */
static int requests[2];

static bool set_scheduling(pid_t thread, struct scheduling attr)
{
	attr.size = sizeof(attr);
	return !syscall(SYS_sched_setattr, thread, &attr, 0);
}

static bool try_raising(struct scheduling attr)
{
	raised = attr;
	return set_scheduling(0, attr);
}

/* From Linux 6.12, a task with a shorter slice preempts others on waking, without privilege. */
static struct scheduling short_slice(int nice)
{
	return (struct scheduling){ .nice = nice, .runtime = SHORTEST_SLICE };
}

int priority_raise(bool never_sleeps)
{
	struct scheduling real_time = { .policy = SCHED_RR, .priority = LOWEST_REAL_TIME };

	usual_nice = getpriority(PRIO_PROCESS, 0);
	/* A real-time thread that never sleeps would starve the rest of its core. */
	if ((never_sleeps || !try_raising(real_time)) && !try_raising(short_slice(PRIO_MIN)))
		try_raising(short_slice(usual_nice));
	return pipe2(requests, O_CLOEXEC | O_NONBLOCK) ? -1 : requests[0];
}

void priority_serve(pid_t child)
{
	pid_t thread;

	if (read(requests[0], &thread, sizeof(thread)) != sizeof(thread))
		return;
	/* The child is not trusted to name only its own threads. EPERM means that it has. */
	if (tgkill(child, thread, 0) && errno != EPERM)
		return;
	if (!set_scheduling(thread, raised) && errno != ESRCH)
		log_limited("cannot raise a worker's priority: %m");
}

/* Returns whether the parent was asked to do it. */
static bool raise_thread(void)
{
	pid_t thread;

	if (set_scheduling(0, raised) || errno != EPERM)
		return false;
	thread = gettid();
	if (write(requests[1], &thread, sizeof(thread)) == sizeof(thread))
		return true;
	set_scheduling(0, short_slice(usual_nice));
	return false;
}

void priority_set(enum priority priority, uint64_t now)
{
	static _Thread_local uint64_t set_at, asked_at;
	static _Thread_local enum priority current;
	/* The parent may answer after the thread has changed its mind, but seldom long after. */
	bool repeat = asked_at && priority != PRIORITY_RAISED &&
		      now >= set_at + max(REPEAT_PERIOD, (set_at - asked_at) / 4);

	if (priority == current && !repeat)
		return;
	current = priority;
	set_at = now;
	if (priority == PRIORITY_LEVEL)
		set_scheduling(0, (struct scheduling){ .nice = usual_nice });
	else if (priority == PRIORITY_PROMPT)
		set_scheduling(0, short_slice(usual_nice));
	else if (raise_thread())
		asked_at = now;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/priority.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/timer.h"
#include "base/util.h"

#define LOWEST_REAL_TIME 1
#define SHORTEST_SLICE	 (100 * USEC)
#define THROTTLE_PERIOD	 (3 * MSEC)
#define THROTTLE_SLEEP	 MSEC
#define THROTTLE_PERCENT 90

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

static bool set_scheduling(struct scheduling attr)
{
	attr.size = sizeof(attr);
	return !syscall(SYS_sched_setattr, 0, &attr, 0);
}

static bool take_real_time(void)
{
	return set_scheduling(
		(struct scheduling){ .policy = SCHED_RR, .priority = LOWEST_REAL_TIME });
}

/* From Linux 6.12, a task with a shorter slice preempts others on waking, without privilege. */
static bool take_short_slice(int nice)
{
	return set_scheduling((struct scheduling){ .nice = nice, .runtime = SHORTEST_SLICE });
}

void priority_raise(bool never_sleeps)
{
	usual_nice = getpriority(PRIO_PROCESS, 0);
	/* A real-time thread that never sleeps would starve the rest of its core. */
	if (!never_sleeps && take_real_time())
		/* So that a worker can take it again, once the daemon has no privilege. */
		setrlimit(RLIMIT_RTPRIO, &(struct rlimit){ LOWEST_REAL_TIME, LOWEST_REAL_TIME });
	else if (!take_short_slice(PRIO_MIN))
		take_short_slice(usual_nice);
}

void priority_prefer_waking(bool waking)
{
	static _Thread_local bool yields, real_time_refused;

	if (yields == !waking)
		return;
	yields = !waking;
	if (yields) {
		set_scheduling((struct scheduling){ .nice = usual_nice });
	} else if (real_time_refused || !take_real_time()) {
		real_time_refused = true;
		take_short_slice(usual_nice);
	}
}

void priority_throttle(struct cpu_usage *usage, uint64_t now)
{
	struct timespec used, left = { .tv_nsec = THROTTLE_SLEEP };
	uint64_t elapsed = now - usage->checked, cpu_time;

	if (elapsed < THROTTLE_PERIOD || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
		return;
	cpu_time = used.tv_sec * SEC + used.tv_nsec;
	if ((cpu_time - usage->cpu_time) * 100 >= elapsed * THROTTLE_PERCENT)
		TEMP_FAILURE_RETRY(nanosleep(&left, &left));
	*usage = (struct cpu_usage){ .checked = clock_now(), .cpu_time = cpu_time };
}

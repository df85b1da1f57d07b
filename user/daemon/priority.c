// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/priority.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/timer.h"
#include "base/util.h"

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

/* From Linux 6.12, a task with a shorter slice preempts others on waking, without privilege. */
static void shorten_slice(void)
{
	struct scheduling attr = {
		.size = sizeof(attr),
		.policy = SCHED_OTHER,
		.nice = getpriority(PRIO_PROCESS, 0),
		.runtime = SHORTEST_SLICE,
	};

	syscall(SYS_sched_setattr, 0, &attr, 0);
}

void priority_raise(bool never_sleeps)
{
	struct sched_param lowest = { .sched_priority = 1 };

	/* The default slack would double a worker's naps. */
	prctl(PR_SET_TIMERSLACK, USEC);
	/* A real-time thread that never sleeps would starve the rest of its core. */
	if (!never_sleeps && !sched_setscheduler(0, SCHED_RR, &lowest))
		return;
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	shorten_slice();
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

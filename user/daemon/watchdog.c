// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "daemon/watchdog.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>

#include "base/util.h"

#define TICK_US 2000

static bool ticking;

static void interrupt(int number)
{
}

int watchdog_init(void)
{
	struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_RESTART };
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	if (sigaction(SIGALRM, &action, NULL))
		return -errno;
	return -pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
}

static void set_ticking(bool wanted)
{
	struct timeval tick = { .tv_usec = wanted ? TICK_US : 0 };

	if (ticking != wanted)
		setitimer(ITIMER_REAL, &(struct itimerval){ tick, tick }, NULL);
	ticking = wanted;
}

void watchdog_start(void)
{
	set_ticking(true);
}

void watchdog_stop(void)
{
	set_ticking(false);
}

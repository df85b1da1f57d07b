// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/thread.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "preload/complain.h"

/* The default follows `ulimit -s`, and is preferred because the program's TLS comes out of it. */
#define SMALL_STACK (512 << 10)

int thread_start(pthread_t *thread, void *(*run)(void *), void *arg, const char *job)
{
	pthread_attr_t attr;
	sigset_t all;
	int err = pthread_attr_init(&attr);

	if (err)
		return -err;
	sigfillset(&all);
	err = pthread_attr_setsigmask_np(&attr, &all);
	if (!err)
		err = pthread_create(thread, &attr, run, arg);
	if (err == EAGAIN && !pthread_attr_setstacksize(&attr, SMALL_STACK))
		err = pthread_create(thread, &attr, run, arg);
	pthread_attr_destroy(&attr);
	if (err)
		complain("cannot start the thread that %s: %s; see `ulimit -u` and `ulimit -v`",
			 job, strerror(err));
	return -err;
}

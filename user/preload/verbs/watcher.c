// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/verbs/watcher.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "preload/complain.h"
#include "preload/connection.h"
#include "preload/process.h"
#include "preload/real.h"
#include "preload/verbs/flush.h"

/* A hangup ends the wait at once. The timeout is for everything else: see watch(). */
#define IDLE_MS	 500
#define FLUSH_MS 10
/* The default follows `ulimit -s`, and is preferred because the program's TLS comes out of it. */
#define SMALL_STACK (512 << 10)

static struct list contexts = { &contexts, &contexts };
static bool running;
/* process_forks() when the thread was started. The child of a later fork has no such thread. */
static unsigned int forks_at_start;

/*
 * After main() has called pthread_exit(), the process ends with its last thread, which must not be
 * this one. The dead main thread has no executable, but still counts as a task, as do . and ..
 */
static bool is_last_thread(void)
{
	struct stat tasks;
	char byte;

	return REAL(readlink)("/proc/self/exe", &byte, 1) < 0 && errno == ENOENT &&
	       !REAL(stat)("/proc/self/task", &tasks) && tasks.st_nlink == 4;
}

/* Returns how long to sleep. */
static int flush_orphans(void)
{
	struct context *context;
	int timeout = IDLE_MS;

	list_for_each(context, &contexts, node) {
		if (context->file.state == FILE_ORPHANED) {
			flush_context(context);
			timeout = FLUSH_MS;
		}
	}
	return timeout;
}

/* Each round also catches up with a socket that has been moved or lost, and with closed devices. */
static void *watch(void *unused)
{
	bool needed = true;

	pthread_setname_np(pthread_self(), "xroce-watcher");
	while (needed && process_lock()) {
		struct pollfd hangup = { .fd = connection_check() };
		int timeout = flush_orphans();

		file_reclaim();
		needed = running = !list_empty(&contexts) && !is_last_thread();
		process_unlock();
		if (needed)
			poll(&hangup, 1, timeout);
	}
	return NULL;
}

static int start(void)
{
	pthread_attr_t attr;
	pthread_t thread;
	sigset_t all;
	int err = pthread_attr_init(&attr);

	if (err)
		return -err;
	sigfillset(&all);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	err = pthread_attr_setsigmask_np(&attr, &all);
	if (!err)
		err = pthread_create(&thread, &attr, watch, NULL);
	if (err == EAGAIN && !pthread_attr_setstacksize(&attr, SMALL_STACK))
		err = pthread_create(&thread, &attr, watch, NULL);
	pthread_attr_destroy(&attr);
	if (err)
		complain(
			"cannot start the thread that watches xroced: %s; see `ulimit -u` and `ulimit -v`",
			strerror(err));
	return -err;
}

int watcher_add(struct context *context)
{
	int err = running && forks_at_start == process_forks() ? 0 : start();

	if (err)
		return err;
	running = true;
	forks_at_start = process_forks();
	list_append(&contexts, &context->node);
	return 0;
}

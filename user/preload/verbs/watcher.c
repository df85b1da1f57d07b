// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/verbs/watcher.h"

#include <poll.h>

#include "preload/connection.h"
#include "preload/process.h"
#include "preload/real.h"
#include "preload/thread.h"
#include "preload/verbs/flush.h"

/* A hangup ends the wait at once. The timeout is for everything else: see watch(). */
#define IDLE_MS	 500
#define FLUSH_MS 10

static struct list contexts = { &contexts, &contexts };
static bool running;
/* process_forks() when the thread was started. The child of a later fork has no such thread. */
static unsigned int forks_at_start;

/*
 * After main() has called pthread_exit(), the process ends with its last thread, which must not be
 * one of ours. The dead main thread has no executable, but still counts as a task, as do . and ..
 */
static bool program_has_ended(void)
{
	struct context *context;
	struct stat tasks;
	nlink_t links = 4;
	char byte;

	list_for_each(context, &contexts, node)
		links += !!context->copier.shared;
	return REAL(readlink)("/proc/self/exe", &byte, 1) < 0 && errno == ENOENT &&
	       !REAL(stat)("/proc/self/task", &tasks) && tasks.st_nlink == links;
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
		bool ended;

		file_reclaim();
		needed = running = !list_empty(&contexts);
		ended = needed && program_has_ended();
		process_unlock();
		/* As the last thread's end would; but exit handlers may need the copiers. */
		if (ended)
			exit(EXIT_SUCCESS);
		if (needed)
			poll(&hangup, 1, timeout);
	}
	return NULL;
}

static int start(void)
{
	pthread_t thread;
	int err = thread_start(&thread, watch, NULL, "watches xroced");

	return err ? err : -pthread_detach(thread);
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

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/process.h"

#include <pthread.h>
#include <stdarg.h>

#include "preload/hook.h"
#include "preload/link.h"
#include "preload/memory.h"
#include "preload/watcher.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;
static int saved_errno, saved_cancel_state;
static THREAD_LOCAL volatile bool inside;
static THREAD_LOCAL bool locked_for_fork;

static void before_fork(void)
{
	locked_for_fork = process_lock();
}

static void in_parent(void)
{
	if (locked_for_fork)
		process_unlock();
}

/* The connection and the memory descriptor are the parent's. The child makes its own if it must. */
static void in_child(void)
{
	if (!locked_for_fork)
		return;
	owner = getpid();
	hazard_disown();
	link_disown();
	memory_disown();
	watcher_disown();
	process_unlock();
}

static void first_use(void)
{
	owner = getpid();
	pthread_atfork(before_fork, in_parent, in_child);
}

bool process_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int cancel_state, err = errno;

	if (inside)
		return false;
	pthread_once(&once, first_use);
	if (getpid() != owner)
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	inside = true;
	pthread_mutex_lock(&lock);
	saved_cancel_state = cancel_state;
	saved_errno = err;
	return true;
}

void process_unlock(void)
{
	int cancel_state = saved_cancel_state, err = saved_errno;

	pthread_mutex_unlock(&lock);
	inside = false;
	pthread_setcancelstate(cancel_state, NULL);
	errno = err;
}

void complain(const char *fmt, ...)
{
	char text[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	dprintf(STDERR_FILENO, "xroce: %s: %s\n", program_invocation_short_name, text);
}

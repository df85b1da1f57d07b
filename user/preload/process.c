// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/process.h"

#include <poll.h>
#include <pthread.h>

#include "preload/complain.h"
#include "preload/connection.h"
#include "preload/memory.h"
#include "preload/real.h"

#define RETRY_MS 1

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner; /* 0 until the state is first used */
static unsigned int forks;
static int saved_errno, saved_cancel_state;
static THREAD_LOCAL volatile bool inside;
static THREAD_LOCAL bool locked_for_fork;

static void take_lock(void)
{
	int cancel_state, err = errno;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	inside = true;
	pthread_mutex_lock(&lock);
	saved_cancel_state = cancel_state;
	saved_errno = err;
}

static void before_fork(void)
{
	locked_for_fork = !inside && (!owner || owner == getpid());
	if (locked_for_fork)
		take_lock();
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
	if (owner) {
		owner = getpid();
		forks++;
		hazard_disown();
		connection_disown();
		memory_disown();
	}
	process_unlock();
}

static void register_handlers(void)
{
	if (pthread_atfork(before_fork, in_parent, in_child))
		complain("out of memory, so the children of this process cannot use RDMA");
}

/*
 * Before the program's own handlers, which may then use the device, and whose locks may be held
 * around verbs. process_lock() calls this too, for the sake of an earlier constructor.
 */
static __attribute__((constructor)) void prepare_for_fork(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_handlers);
}

unsigned int process_forks(void)
{
	return forks;
}

bool process_lock(void)
{
	pid_t self;

	if (inside)
		return false;
	prepare_for_fork();
	self = getpid();
	if (owner && owner != self)
		return false;
	take_lock();
	owner = self;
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

int process_run_command(int fd, const struct file_type *type,
			int (*run)(struct file *file, void *command), void *command)
{
	for (;;) {
		struct file *file;
		int err, cancel_state;

		if (!process_lock())
			return -EACCES;
		file = fd_file_of_type(fd, type);
		err = file ? complain_if_enomem(run(file, command)) : -EBADF;
		process_unlock();
		if (err != -EINPROGRESS)
			return err;
		/* The caller may hold locks of its own, and the kernel would finish the command. */
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		poll(NULL, 0, RETRY_MS);
		pthread_setcancelstate(cancel_state, NULL);
	}
}

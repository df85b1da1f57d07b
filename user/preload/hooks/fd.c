// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Copying and closing descriptors. */
#include <pthread.h>
#include <stdarg.h>

#include "preload/file.h"
#include "preload/hooks/hook.h"
#include "preload/process.h"

/* Closing one of the library's own descriptors succeeds, and leaves it open. */
HOOK(int, close, int fd)
{
	struct file *file;
	int err = 0;

	if (!fd_file(fd) || !process_lock())
		return REAL(close)(fd);
	file = fd_file_checked(fd);
	if (file && !file_is_own(file))
		err = fd_close(fd);
	process_unlock();
	return file ? set_errno(err) : REAL(close)(fd);
}

/* Close singly as far as the table reaches, and return the first descriptor that is left. */
static unsigned int close_known(unsigned int first, unsigned int last)
{
	int saved = errno, cancel_state;

	/* Unlike close(), the callers are not cancellation points. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	for (; first <= last && first < sparse_end(&fd_table); first++)
		hook_close(first);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
	return first;
}

/* With a flag, the call either closes nothing or spares the table that other threads share. */
HOOK(int, close_range, unsigned int first, unsigned int last, int flags)
{
	if (!flags && first <= last) {
		first = close_known(first, last);
		if (first > last)
			return 0;
	}
	return REAL(close_range)(first, last, flags);
}

HOOK(void, closefrom, int first)
{
	REAL(closefrom)(close_known(max(first, 0), INT32_MAX));
}

/* With the lock, after a call that made copy from fd or set errno. Returns copy or -errno. */
static int note_copy(int fd, int copy)
{
	struct file *file;

	if (copy < 0)
		return -errno;
	file = fd_file_checked(fd);
	if (!file || file_is_own(file)) {
		fd_forget(copy);
	} else if (fd_install(copy, file)) {
		REAL(close)(copy);
		return -ENOMEM;
	}
	return copy;
}

HOOK(int, dup, int fd)
{
	int copy;

	if (!fd_file(fd) || !process_lock())
		return REAL(dup)(fd);
	copy = note_copy(fd, REAL(dup)(fd));
	process_unlock();
	return set_errno(copy);
}

static bool lock_for_copy(int fd, int target)
{
	return fd != target && (fd_file(fd) || fd_file(target)) && process_lock();
}

static int copy_and_unlock(int fd, int target, int flags)
{
	struct file *victim = fd_file_checked(target);
	int result = 0;

	if (file_is_own(victim))
		result = own_move(container_of(victim, struct own_fd, file));
	if (!result)
		result = note_copy(fd, REAL(dup3)(fd, target, flags));
	process_unlock();
	return set_errno(result);
}

HOOK(int, dup2, int fd, int target)
{
	return lock_for_copy(fd, target) ? copy_and_unlock(fd, target, 0) : REAL(dup2)(fd, target);
}

HOOK(int, dup3, int fd, int target, int flags)
{
	return lock_for_copy(fd, target) ? copy_and_unlock(fd, target, flags)
					 : REAL(dup3)(fd, target, flags);
}

HOOK(int, fcntl, int fd, int command, ...)
{
	va_list args;
	void *arg;
	int copy;

	/* As in libc: an int, a pointer or nothing at all travels in the same register. */
	va_start(args, command);
	arg = va_arg(args, void *);
	va_end(args);
	if ((command != F_DUPFD && command != F_DUPFD_CLOEXEC) || !fd_file(fd) || !process_lock())
		return REAL(fcntl)(fd, command, arg);
	copy = note_copy(fd, REAL(fcntl)(fd, command, arg));
	process_unlock();
	return set_errno(copy);
}
HOOK_ALIAS(fcntl64, fcntl);

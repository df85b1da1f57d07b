// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Writing commands to a descriptor, and reading events from one. */
#include "preload/file.h"
#include "preload/hooks/hook.h"
#include "preload/process.h"
#include "preload/verbs/context.h"
#include "preload/verbs/uverbs.h"

static bool write_shared(int fd, const void *data, size_t len, int *err)
{
	struct hazard *hazard;
	struct file *file = fd_hold(fd, &hazard);
	bool done;

	if (!file)
		return false;
	done = file_is_context(file) && uverbs_write_shared(file, data, len, err);
	hazard_clear(hazard);
	return done;
}

/* Waits for any thread that is in the middle of opening or replacing the descriptor. */
static bool fd_info_locked(int fd, struct file_info *info)
{
	bool ours;

	if (!process_lock())
		return false;
	ours = fd_file_checked(fd) && fd_info(fd, info);
	process_unlock();
	return ours;
}

static ssize_t write_command(const struct file_info *info, int fd, const void *data, size_t len)
{
	int saved = errno;
	int err = info->type->write ? info->type->write(info, fd, data, len) : -EINVAL;

	errno = saved;
	return set_errno(err ? err : (ssize_t)len);
}

/* Whether a socket that gave EPIPE is the program's own, and not a closed rdma_cm channel. */
static bool is_broken_socket(int fd)
{
	bool broken;

	if (!process_lock())
		return true;
	broken = !fd_file_checked(fd) && REAL(send)(fd, "", 0, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 &&
		 errno == EPIPE;
	process_unlock();
	return broken;
}

/* Another thread may give this number to a new stream at any moment, so suppress SIGPIPE. */
static ssize_t write_closed_stream(int fd, const void *data, size_t len)
{
	int saved = errno;
	ssize_t sent = REAL(send)(fd, data, len, MSG_NOSIGNAL);
	int err = sent < 0 ? errno : 0;

	if (err == EBADF || (err == EPIPE && !is_broken_socket(fd)))
		return set_errno(-EBADF);
	sparse_clear_if(&fd_table, fd, &closed_stream);
	if (err != EPIPE && err != ENOTSOCK)
		return sent;
	errno = saved;
	return REAL(write)(fd, data, len);
}

static __attribute__((noinline)) ssize_t write_known(int fd, const void *data, size_t len)
{
	struct file_info info;
	int err;

	if (write_shared(fd, data, len, &err))
		return set_errno(err ? err : (ssize_t)len);
	if (fd_info(fd, &info) || (info.state == FILE_INHERITED && fd_info_locked(fd, &info)))
		return write_command(&info, fd, data, len);
	if (!info.type || info.type->is_stream)
		return write_closed_stream(fd, data, len);
	return REAL(write)(fd, data, len);
}

HOOK(ssize_t, write, int fd, const void *data, size_t len)
{
	return sparse_get(&fd_table, fd) ? write_known(fd, data, len) : REAL(write)(fd, data, len);
}

/* The daemon closes its end of an event socket when the device is gone. The kernel gives EIO. */
static __attribute__((noinline)) ssize_t read_known(int fd, void *data, size_t size)
{
	struct file_info info;
	bool events = fd_info(fd, &info) && info.type == &event_file_type;
	ssize_t len = REAL(read)(fd, data, size);

	if (events && (len < 0 ? errno == ECONNRESET : !len && size))
		return set_errno(-EIO);
	return len;
}

HOOK(ssize_t, read, int fd, void *data, size_t size)
{
	return fd_file(fd) ? read_known(fd, data, size) : REAL(read)(fd, data, size);
}

HOOK(ssize_t, __read_chk, int fd, void *data, size_t size, size_t room)
{
	if (size > room)
		__chk_fail();
	return hook_read(fd, data, size);
}

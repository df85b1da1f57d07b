// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/file.h"

#include "preload/hook.h"

/* Out of the way of programs that expect low numbers to be theirs, yet below the usual limit. */
#define OWN_FD_BASE 512

struct sparse fd_table;

bool fd_matches(int fd, const struct file *file)
{
	int saved = errno;
	struct stat st;
	bool same = !REAL(fstat)(fd, &st) && st.st_dev == file->dev && st.st_ino == file->ino;

	errno = saved;
	return same;
}

struct file *fd_file_checked(int fd)
{
	struct file *file = fd_file(fd);

	if (!file || fd_matches(fd, file))
		return file;
	fd_forget(fd);
	return NULL;
}

struct file *fd_file_of_type(int fd, const struct file_type *type)
{
	struct file *file = fd_file_checked(fd);

	return file && file->type == type ? file : NULL;
}

int fd_install(int fd, struct file *file)
{
	struct stat st;

	fd_forget(fd);
	if (REAL(fstat)(fd, &st))
		return -errno;
	file->dev = st.st_dev;
	file->ino = st.st_ino;
	if (sparse_set(&fd_table, fd, file))
		return -ENOMEM;
	file->descriptors++;
	return 0;
}

void fd_forget(int fd)
{
	struct file *file = fd_file(fd);

	if (!file)
		return;
	sparse_set(&fd_table, fd, NULL);
	if (--file->descriptors)
		return;
	if (file_is_own(file))
		container_of(file, struct own_fd, file)->fd = -1;
	else
		file->type->release(file);
}

int file_find_fd(const struct file *file)
{
	for (uint32_t fd = 0; fd < fd_table.end; fd++)
		if (fd_matches(fd, file))
			return fd;
	return -1;
}

int own_adopt(struct own_fd *own, int fd)
{
	int high = REAL(fcntl)(fd, F_DUPFD_CLOEXEC, OWN_FD_BASE);
	int err;

	if (high >= 0) {
		REAL(close)(fd);
		fd = high;
	}
	err = fd_install(fd, &own->file);
	if (err)
		REAL(close)(fd);
	own->fd = err ? -1 : fd;
	return err;
}

int own_fd(struct own_fd *own)
{
	return own->file.descriptors && fd_file_checked(own->fd) ? own->fd : -1;
}

int own_move(struct own_fd *own)
{
	int old = own->fd, fd = REAL(fcntl)(old, F_DUPFD_CLOEXEC, OWN_FD_BASE);

	if (fd < 0)
		fd = REAL(fcntl)(old, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (fd < 0)
		return -errno;
	if (fd_install(fd, &own->file)) {
		REAL(close)(fd);
		return -ENOMEM;
	}
	own->fd = fd;
	fd_forget(old);
	REAL(close)(old);
	return 0;
}

void own_close(struct own_fd *own)
{
	int fd = own_fd(own);

	if (fd < 0)
		return;
	fd_forget(fd);
	REAL(close)(fd);
}

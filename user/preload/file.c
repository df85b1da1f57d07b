// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/file.h"

#include <poll.h>
#include <sys/syscall.h>

#include "preload/real.h"

/* Out of the way of programs that expect low numbers to be theirs, yet below the usual limit. */
#define OWN_FD_BASE 512
/* Only a writer that a signal handler has interrupted takes this long. */
#define WRITER_WAIT_MS 1000

struct sparse fd_table;
struct file closed_stream;
static struct list released = { &released, &released };

struct file *file_create(const struct file_type *type)
{
	struct file *file = calloc(1, type->size);

	if (!file)
		return NULL;
	file->type = type;
	list_init(&file->node);
	return file;
}

void file_reclaim(void)
{
	struct file *file;

	list_for_each_safe(file, &released, node) {
		if (hazard_within(file, file->type->size))
			continue;
		list_remove(&file->node);
		if (file->type->destroy)
			file->type->destroy(file);
		free(file);
	}
}

void file_release(struct file *file)
{
	if (file->type->release)
		file->type->release(file);
	list_append(&released, &file->node);
	file_reclaim();
}

bool fd_matches(int fd, const struct file *file)
{
	int saved = errno;
	struct stat st;
	bool same = !REAL(fstat)(fd, &st) && st.st_dev == file->dev && st.st_ino == file->ino;

	errno = saved;
	return same;
}

bool fd_info(int fd, struct file_info *info)
{
	struct hazard *hazard;
	struct file *file = fd_hold(fd, &hazard);
	bool matches = false;

	*info = (struct file_info){ .type = NULL };
	if (!file)
		return false;
	if (!file_is_own(file)) {
		*info = (struct file_info){ file->type, file->state, file->ino, file->rdev };
		matches = fd_matches(fd, file);
	}
	hazard_clear(hazard);
	return matches;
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

static void file_put(struct file *file)
{
	if (--file->descriptors)
		return;
	if (file_is_own(file))
		container_of(file, struct own_fd, file)->fd = -1;
	else
		file_release(file);
}

int fd_install(int fd, struct file *file)
{
	struct file *old = fd_file(fd);
	struct stat st;

	if (!file->descriptors) {
		if (REAL(fstat)(fd, &st))
			return -errno;
		file->dev = st.st_dev;
		file->ino = st.st_ino;
	}
	if (sparse_set(&fd_table, fd, file))
		return -ENOMEM;
	file->descriptors++;
	if (old)
		file_put(old);
	return 0;
}

void fd_forget(int fd)
{
	struct file *file = fd_file(fd);

	if (!file)
		return;
	sparse_set(&fd_table, fd, file->type && file->type->is_stream ? &closed_stream : NULL);
	file_put(file);
}

/* In this order, so that no other thread finds the descriptor open and unknown. */
int fd_close(int fd)
{
	int err = REAL(close)(fd) ? -errno : 0;

	fd_forget(fd);
	return err;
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
	/* A thread in own_write() may have read the old number. */
	for (int waited = 0; waited < WRITER_WAIT_MS && hazard_within(own, sizeof(*own)); waited++)
		poll(NULL, 0, 1);
	fd_forget(old);
	REAL(close)(old);
	return 0;
}

void own_write(struct own_fd *own, const void *data, size_t len)
{
	struct hazard *hazard = hazard_set(own);

	syscall(SYS_write, own->fd, data, len);
	hazard_clear(hazard);
}

void own_close(struct own_fd *own)
{
	int fd = own_fd(own);

	if (fd < 0)
		return;
	fd_forget(fd);
	REAL(close)(fd);
}

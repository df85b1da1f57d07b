/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The descriptors that the library knows of. Changes need the lock; fd_file() does not. */
#ifndef XROCE_PRELOAD_FILE_H
#define XROCE_PRELOAD_FILE_H

#include <sys/types.h>

#include "base/list.h"
#include "preload/sparse.h"

struct file;

struct file_type {
	/* Stands in for write(), without the lock. Returns 0 or -errno. May be NULL. */
	int (*write)(struct file *file, int fd, const void *data, size_t len);
	/* The daemon has died. May be NULL. */
	void (*orphan)(struct file *file);
	/* The last descriptor has been closed. */
	void (*release)(struct file *file);
};

enum file_state {
	FILE_LIVE,
	FILE_ORPHANED,	/* its daemon is gone */
	FILE_INHERITED, /* it belongs to the parent of a fork */
};

struct file {
	const struct file_type *type; /* NULL in a struct own_fd */
	_Atomic enum file_state state;
	uint32_t descriptors;
	dev_t dev; /* with ino, what the descriptor really is */
	ino_t ino;
	dev_t rdev;	  /* the character device that it poses as, or 0 */
	uint32_t number;  /* the daemon's name for it */
	struct list node; /* on link.c's list while it is live and has a number */
};

extern struct sparse fd_table __attribute__((visibility("hidden")));

/* A hint: the descriptor may have been closed behind our back, by fclose or a raw system call. */
static inline struct file *fd_file(int fd)
{
	return sparse_get(&fd_table, fd);
}

bool fd_matches(int fd, const struct file *file);
/* The file, if the descriptor still refers to it. */
struct file *fd_file_checked(int fd);
/* NULL unless the file is of that type. */
struct file *fd_file_of_type(int fd, const struct file_type *type);

/* Returns 0 or -errno. */
int fd_install(int fd, struct file *file);
/* Does not close the descriptor. Harmless on one that is unknown. */
void fd_forget(int fd);
/* Any descriptor for the file, or -1. */
int file_find_fd(const struct file *file);

/* A descriptor of the library's own, which the program can neither close nor overwrite. */
struct own_fd {
	struct file file;
	_Atomic int fd;
};

static inline bool file_is_own(const struct file *file)
{
	return file && !file->type;
}

/* Consumes fd, whose number may change. Returns 0 or -errno. */
int own_adopt(struct own_fd *own, int fd);
/* The descriptor, or -1 if there is none or it has been lost. */
int own_fd(struct own_fd *own);
/* Give up the descriptor's number, because the program wants it. */
int own_move(struct own_fd *own);
void own_close(struct own_fd *own);

#endif

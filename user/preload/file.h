/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The descriptors that the library knows of. Changes need the lock. */
#ifndef XROCE_PRELOAD_FILE_H
#define XROCE_PRELOAD_FILE_H

#include <sys/types.h>

#include "base/list.h"
#include "preload/hazard.h"
#include "preload/sparse.h"

struct file;
struct file_info;

struct file_type {
	size_t size;	 /* of the structure that starts with the file */
	bool is_stream;	 /* a write() that reached the descriptor would raise SIGPIPE */
	bool is_context; /* the structure is a struct context */
	/* Stands in for write(), without the lock. Returns 0 or -errno. May be NULL. */
	int (*write)(const struct file_info *info, int fd, const void *data, size_t len);
	/* The daemon has died. May be NULL. */
	void (*orphan)(struct file *file);
	/* In the child of a fork, once for each descriptor. May be NULL. */
	void (*disown)(struct file *file);
	/* The last descriptor has been closed. May be NULL. */
	void (*release)(struct file *file);
	/* After that, once no thread holds the file, and just before it is freed. May be NULL. */
	void (*destroy)(struct file *file);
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
	dev_t rdev;	 /* the character device that it poses as, or 0 */
	uint32_t number; /* the daemon's name for it */
	/* On connection.c's list while live and numbered; after release, on the list to free. */
	struct list node;
};

/* A copy, for a thread that cannot hold the file because it may block or be cancelled. */
struct file_info {
	const struct file_type *type;
	enum file_state state;
	ino_t ino;
	dev_t rdev;
};

extern struct sparse fd_table __attribute__((visibility("hidden")));
/* In the table in place of a stream that has been closed, until the number is seen to be reused. */
extern struct file closed_stream __attribute__((visibility("hidden")));

/*
 * A hint: the descriptor may have been closed behind our back, by fclose or a raw system call.
 * Without the lock, the result may only be compared.
 */
static inline struct file *fd_file(int fd)
{
	struct file *file = sparse_get(&fd_table, fd);

	return file == &closed_stream ? NULL : file;
}

/* The same hint, without the lock. Unless it is NULL, it lasts until hazard_clear(*hazard). */
static inline struct file *fd_hold(int fd, struct hazard **hazard)
{
	struct file *file;

	while ((file = fd_file(fd))) {
		*hazard = hazard_set(file);
		if (fd_file(fd) == file)
			break;
		hazard_clear(*hazard);
	}
	return file;
}

/*
 * Without the lock: whether the descriptor is one of the program's files. If it only used to be,
 * info still describes that file; if there is no trace of one, info is zero.
 */
bool fd_info(int fd, struct file_info *info);

/* Zeroed but for its type, or NULL. */
struct file *file_create(const struct file_type *type);
/* For a file that has no descriptor. It is freed as soon as no thread holds it. */
void file_release(struct file *file);
/* Free the released files that were still held. */
void file_reclaim(void);

bool fd_matches(int fd, const struct file *file);
/* The file, if the descriptor still refers to it. */
struct file *fd_file_checked(int fd);
/* NULL unless the file is of that type. */
struct file *fd_file_of_type(int fd, const struct file_type *type);

/* Returns 0 or -errno. */
int fd_install(int fd, struct file *file);
/* Does not close the descriptor. Harmless on one that is unknown. */
void fd_forget(int fd);
/* Close a descriptor that need not be known. Returns 0 or -errno. */
int fd_close(int fd);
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
/* Without the lock, and no cancellation point. The caller keeps own from being freed. */
void own_write(struct own_fd *own, const void *data, size_t len);
void own_close(struct own_fd *own);

#endif

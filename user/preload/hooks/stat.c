// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The stat family, which must show our nodes and their descriptors as character devices, with the
 * number that netlink and sysfs give them: 0 (see nldev.c). It also shows the links in sysfs.
 */
#include "preload/discovery/path.h"
#include "preload/file.h"
#include "preload/hooks/hook.h"

#define NODE_MODE (S_IFCHR | 0666)
#define LINK_MODE (S_IFLNK | 0777)

static dev_t node_of_fd(int fd)
{
	struct file_info info;

	return fd_file(fd) && fd_info(fd, &info) ? info.rdev : 0;
}

/* After an *at call has succeeded. */
static dev_t node_at(int dir, const char *path, const struct redirect *redirect)
{
	return !path || !*path ? node_of_fd(dir) : redirect->node;
}

static int show_as_node(int result, struct stat *st, dev_t node)
{
	if (!result && node) {
		st->st_mode = NODE_MODE;
		st->st_rdev = 0;
		st->st_size = st->st_blocks = 0;
	}
	return result;
}

static int show_as_link(int result, struct stat *st, bool is_link)
{
	if (!result && is_link) {
		st->st_mode = LINK_MODE;
		st->st_nlink = 1;
		st->st_size = st->st_blocks = 0;
	}
	return result;
}

HOOK(int, stat, const char *path, struct stat *st)
{
	struct redirect redirect;
	int result = REAL(stat)(path_redirect(path, &redirect), st);

	return show_as_node(result, st, redirect.node);
}
HOOK_ALIAS(stat64, stat);

HOOK(int, lstat, const char *path, struct stat *st)
{
	struct redirect redirect;
	int result = REAL(lstat)(path_redirect(path, &redirect), st);

	return show_as_link(show_as_node(result, st, redirect.node), st, redirect.is_link);
}
HOOK_ALIAS(lstat64, lstat);

HOOK(int, fstat, int fd, struct stat *st)
{
	return show_as_node(REAL(fstat)(fd, st), st, node_of_fd(fd));
}
HOOK_ALIAS(fstat64, fstat);

HOOK(int, fstatat, int dir, const char *path, struct stat *st, int flags)
{
	struct redirect redirect;
	int result = REAL(fstatat)(dir, path_redirect(path, &redirect), st, flags);

	show_as_link(result, st, redirect.is_link && flags & AT_SYMLINK_NOFOLLOW);
	return result ? result : show_as_node(0, st, node_at(dir, path, &redirect));
}
HOOK_ALIAS(fstatat64, fstatat);

HOOK(int, statx, int dir, const char *path, int flags, unsigned int mask, struct statx *st)
{
	struct redirect redirect;
	int result = REAL(statx)(dir, path_redirect(path, &redirect), flags, mask, st);
	dev_t node = result ? 0 : node_at(dir, path, &redirect);

	if (node) {
		st->stx_mode = NODE_MODE;
		st->stx_rdev_major = st->stx_rdev_minor = 0;
		st->stx_size = st->stx_blocks = 0;
	} else if (!result && redirect.is_link && flags & AT_SYMLINK_NOFOLLOW) {
		st->stx_mode = LINK_MODE;
		st->stx_nlink = 1;
		st->stx_size = st->stx_blocks = 0;
	}
	return result;
}

/* What programs built for a glibc before 2.33 call. A 64-bit ABI has one version of the struct. */
HOOK(int, __xstat, int version, const char *path, struct stat *st)
{
	return hook_stat(path, st);
}
HOOK_ALIAS(__xstat64, __xstat);

HOOK(int, __lxstat, int version, const char *path, struct stat *st)
{
	return hook_lstat(path, st);
}
HOOK_ALIAS(__lxstat64, __lxstat);

HOOK(int, __fxstat, int version, int fd, struct stat *st)
{
	return hook_fstat(fd, st);
}
HOOK_ALIAS(__fxstat64, __fxstat);

HOOK(int, __fxstatat, int version, int dir, const char *path, struct stat *st, int flags)
{
	return hook_fstatat(dir, path, st, flags);
}
HOOK_ALIAS(__fxstatat64, __fxstatat);

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Calls that take a path, other than the stat family. */
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "preload/discovery/path.h"
#include "preload/hooks/hook.h"

/* The storage lasts to the end of the enclosing block. */
#define REDIRECT(path) path_redirect(path, &(struct redirect){ .node = 0 })

static bool takes_mode(int flags)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

HOOK(int, open, const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = takes_mode(flags) ? va_arg(args, mode_t) : 0;
	va_end(args);
	if (path_is_node(path))
		return set_errno(path_open_node(path, flags));
	return REAL(open)(REDIRECT(path), flags, mode);
}
HOOK_ALIAS(open64, open);

HOOK(int, openat, int dir, const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = takes_mode(flags) ? va_arg(args, mode_t) : 0;
	va_end(args);
	if (path_is_node(path))
		return set_errno(path_open_node(path, flags));
	return REAL(openat)(dir, REDIRECT(path), flags, mode);
}
HOOK_ALIAS(openat64, openat);

/* The fortified calls differ only in that they abort for want of a mode. */
HOOK(int, __open_2, const char *path, int flags)
{
	if (takes_mode(flags))
		__chk_fail();
	return hook_open(path, flags);
}
HOOK_ALIAS(__open64_2, __open_2);

HOOK(int, __openat_2, int dir, const char *path, int flags)
{
	if (takes_mode(flags))
		__chk_fail();
	return hook_openat(dir, path, flags);
}
HOOK_ALIAS(__openat64_2, __openat_2);

HOOK(FILE *, fopen, const char *path, const char *mode)
{
	return REAL(fopen)(REDIRECT(path), mode);
}
HOOK_ALIAS(fopen64, fopen);

HOOK(DIR *, opendir, const char *path)
{
	return REAL(opendir)(REDIRECT(path));
}

HOOK(int, scandir, const char *path, struct dirent ***entries, int (*filter)(const struct dirent *),
     int (*compare)(const struct dirent **, const struct dirent **))
{
	return REAL(scandir)(REDIRECT(path), entries, filter, compare);
}
HOOK_ALIAS(scandir64, scandir);

HOOK(int, chdir, const char *path)
{
	return REAL(chdir)(REDIRECT(path));
}

HOOK(int, access, const char *path, int mode)
{
	return REAL(access)(REDIRECT(path), mode);
}

HOOK(int, eaccess, const char *path, int mode)
{
	return REAL(eaccess)(REDIRECT(path), mode);
}
HOOK_ALIAS(euidaccess, eaccess);

HOOK(int, faccessat, int dir, const char *path, int mode, int flags)
{
	return REAL(faccessat)(dir, REDIRECT(path), mode, flags);
}

HOOK(ssize_t, readlink, const char *path, char *target, size_t size)
{
	struct redirect redirect;
	const char *actual = path_redirect(path, &redirect);

	if (redirect.is_link)
		return set_errno(path_read_link(path, &redirect, target, size));
	return REAL(readlink)(actual, target, size);
}

HOOK(ssize_t, readlinkat, int dir, const char *path, char *target, size_t size)
{
	struct redirect redirect;
	const char *actual = path_redirect(path, &redirect);

	if (redirect.is_link)
		return set_errno(path_read_link(path, &redirect, target, size));
	return REAL(readlinkat)(dir, actual, target, size);
}

HOOK(ssize_t, __readlink_chk, const char *path, char *target, size_t size, size_t room)
{
	if (size > room)
		__chk_fail();
	return hook_readlink(path, target, size);
}

HOOK(ssize_t, __readlinkat_chk, int dir, const char *path, char *target, size_t size, size_t room)
{
	if (size > room)
		__chk_fail();
	return hook_readlinkat(dir, path, target, size);
}

static __attribute__((noinline)) char *resolve(const char *path, const struct redirect *redirect,
					       char *resolved)
{
	char result[PATH_MAX];

	if (set_errno(path_resolve(path, redirect, resolved ? resolved : result)))
		return NULL;
	return resolved ? resolved : strdup(result);
}

HOOK(char *, realpath, const char *path, char *resolved)
{
	struct redirect redirect;

	if (path_redirect(path, &redirect) == path)
		return REAL(realpath)(path, resolved);
	return resolve(path, &redirect, resolved);
}

HOOK(char *, __realpath_chk, const char *path, char *resolved, size_t room)
{
	if (room < PATH_MAX)
		__chk_fail();
	return hook_realpath(path, resolved);
}

HOOK(char *, canonicalize_file_name, const char *path)
{
	return hook_realpath(path, NULL);
}

/* `ls -l` complains of every file whose attributes it cannot read. */
HOOK(ssize_t, getxattr, const char *path, const char *name, void *value, size_t size)
{
	return REAL(getxattr)(REDIRECT(path), name, value, size);
}

HOOK(ssize_t, lgetxattr, const char *path, const char *name, void *value, size_t size)
{
	return REAL(lgetxattr)(REDIRECT(path), name, value, size);
}

HOOK(ssize_t, listxattr, const char *path, char *names, size_t size)
{
	return REAL(listxattr)(REDIRECT(path), names, size);
}

HOOK(ssize_t, llistxattr, const char *path, char *names, size_t size)
{
	return REAL(llistxattr)(REDIRECT(path), names, size);
}

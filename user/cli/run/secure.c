// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/run/secure.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/log.h"

static bool is_program(const char *path, struct stat *st)
{
	return !stat(path, st) && S_ISREG(st->st_mode) && !access(path, X_OK);
}

/* As execvp() does. */
static bool find_program(const char *word, char path[PATH_MAX], struct stat *st)
{
	const char *dir = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(word, '/'))
		return snprintf(path, PATH_MAX, "%s", word) < PATH_MAX && is_program(path, st);
	do {
		int len = strcspn(dir, ":");

		if (snprintf(path, PATH_MAX, "%.*s%s%s", len, dir, len ? "/" : "", word) <
			    PATH_MAX &&
		    is_program(path, st))
			return true;
		dir += len;
	} while (*dir++);
	return false;
}

/* NULL if running it grants nothing. */
static const char *privilege_of(const char *path, const struct stat *st)
{
	struct statvfs fs;

	if (statvfs(path, &fs) || fs.f_flag & ST_NOSUID)
		return NULL;
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) > 0)
		return NULL;
	if (st->st_mode & S_ISUID && st->st_uid != getuid())
		return "is setuid";
	return st->st_mode & S_ISGID && st->st_gid != getgid() ? "is setgid" : NULL;
}

/* So that ping and sudo pass without remark. */
static bool names_rdma_library(const char *path, size_t size)
{
	static const char *const names[] = { "libibverbs.so", "librdmacm.so", "libfabric.so",
					     "libucp.so",     "libuct.so",    "libmpi" };
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool found = false;
	void *bytes;

	if (fd < 0)
		return false;
	bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (bytes == MAP_FAILED)
		return false;
	for (size_t i = 0; !found && i < ARRAY_SIZE(names); i++)
		found = memmem(bytes, size, names[i], strlen(names[i]));
	munmap(bytes, size);
	return found;
}

void warn_of_secure_execution(char *const *command)
{
	char path[PATH_MAX];
	struct stat st;

	for (; *command; command++) {
		const char *privilege =
			find_program(*command, path, &st) ? privilege_of(path, &st) : NULL;

		if (privilege && names_rdma_library(path, st.st_size))
			log_line(
				"%s %s, so it ignores LD_PRELOAD and will not see xroce's devices; run a copy made with cp, since xroce needs no privilege, not even CAP_IPC_LOCK",
				path, privilege);
	}
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/lab/enter.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/rpc.h"
#include "cli/lab/namespaces.h"

bool lab_open_host(const char *name, unsigned int host, struct lab_info *info,
		   struct message_fds *fds)
{
	if (!lab_query(name, host, info, fds))
		return false;
	if (fds->count == HOST_NAMESPACES)
		return true;
	log_line("lab %s has no host h%u; its last is h%u", name, host, info->host_count);
	message_fds_close(fds);
	return false;
}

static bool is_on_path(const char *dir, const char *path)
{
	size_t len = strlen(dir);

	for (const char *at = path; (at = strstr(at, dir)); at++)
		if ((at == path || at[-1] == ':') && (!at[len] || at[len] == ':'))
			return true;
	return false;
}

/* So that `xroce` and `xroce-ssh` are found in a lab, even if they are not installed. */
static bool add_self_to_path(void)
{
	const char *path = getenv("PATH") ?: "/usr/bin:/bin", *dir;
	char self[PATH_MAX] = "", *both;
	int err;

	/* Not realpath(), which fails once a rebuild has replaced this program. */
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		return false;
	dir = dirname(self);
	if (is_on_path(dir, path))
		return true;
	if (asprintf(&both, "%s:%s", dir, path) < 0)
		return false;
	err = setenv("PATH", both, 1);
	free(both);
	return !err;
}

/* Uid 65534 looks like an unmapped user, but no other user can enter a lab of its own. */
static bool set_environment(const char *name, struct lab_info info)
{
	if (add_self_to_path() && !setenv(LAB_ENV, name, 1) && !unsetenv(XROCE_SOCKET_ENV) &&
	    (info.is_privileged || !setenv(TRUST_UNMAPPED_ENV, "1", 1)))
		return true;
	log_line("cannot set the environment: %m");
	return false;
}

static bool enter_in_place(const struct message_fds *host)
{
	int dir = open(".", O_PATH | O_CLOEXEC);
	char *path = getcwd(NULL, 0);
	bool done = namespaces_enter(host);

	/* The descriptor is for a directory that this user cannot reach by its path. */
	if (done && (!path || chdir(path)) && (dir < 0 || fchdir(dir))) {
		log_line("cannot use %s as the working directory in the lab: %m", path ?: ".");
		done = false;
	}
	free(path);
	if (dir >= 0)
		close(dir);
	return done;
}

bool lab_enter(const char *name, unsigned int host)
{
	struct message_fds fds;
	struct lab_info info;
	bool done;

	if (!lab_open_host(name, host, &info, &fds))
		return false;
	done = set_environment(name, info) && (info.is_privileged || namespaces_enter_user(&fds)) &&
	       enter_in_place(&fds);
	message_fds_close(&fds);
	return done;
}

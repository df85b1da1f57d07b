// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/run/exec.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/run/secure.h"

#define LIBRARY "libxroce-preload.so"
/* A program built with AddressSanitizer otherwise refuses to start behind any preload. */
#define ASAN_OPTION "verify_asan_link_order=0"

/* Look beside this program, as in the build directory, and then where installing puts the file. */
static bool locate(char path[PATH_MAX], const char *name, const char *installed)
{
	const char *const places[] = { ".", installed };
	char self[PATH_MAX], guess[2 * PATH_MAX];
	const char *dir;

	if (!realpath("/proc/self/exe", self)) {
		log_line("cannot find %s: /proc/self/exe: %m; is /proc mounted?", name);
		return false;
	}
	dir = dirname(self);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(guess, sizeof(guess), "%s/%s/%s", dir, places[i], name);
		if (realpath(guess, path))
			return true;
	}
	log_line("%s is in neither %s nor %s/%s; run `make` or reinstall", name, dir, dir,
		 installed);
	return false;
}

bool run_locate_library(char path[PATH_MAX])
{
	if (!locate(path, LIBRARY, "../lib/xroce"))
		return false;
	if (!strpbrk(path, " :"))
		return true;
	log_line("LD_PRELOAD cannot hold a path with a space or a colon; move %s", path);
	return false;
}

bool run_locate_daemon(char path[PATH_MAX])
{
	return locate(path, "xroced", "../sbin");
}

/* Add an item to a variable that holds a list with colons, unless it is there already. */
static int append_env(const char *name, const char *item)
{
	const char *old = getenv(name);
	char *both;
	int err;

	if (!old || !*old)
		return setenv(name, item, 1);
	if (strstr(old, item))
		return 0;
	if (asprintf(&both, "%s:%s", old, item) < 0)
		return -1;
	err = setenv(name, both, 1);
	free(both);
	return err;
}

void run_exec(const struct run *run)
{
	warn_of_secure_execution(run->command);
	if (append_env("LD_PRELOAD", run->library) || append_env("ASAN_OPTIONS", ASAN_OPTION)) {
		log_line("cannot set the environment: %m");
		_exit(EXIT_RUN_FAILED);
	}
	execvp(run->command[0], run->command);
	log_line("cannot run %s: %m", run->command[0]);
	_exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

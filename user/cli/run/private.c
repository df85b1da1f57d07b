// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* xroce run --private: one host, whose daemon has a socket with a random name. */
#include "cli/run/private.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "cli/cli.h"
#include "cli/run/supervisor.h"

static bool choose_socket(void)
{
	uint64_t id[2];
	char name[64];

	if (getrandom(id, sizeof(id), 0) != sizeof(id))
		return false;
	snprintf(name, sizeof(name), "xroce-%016" PRIx64 "%016" PRIx64, id[0], id[1]);
	return !setenv(XROCE_SOCKET_ENV, name, 1);
}

static bool start_daemon(struct hosts *hosts, struct supervisor *supervisor)
{
	int ready;
	pid_t pid = service_fork(supervisor, "the private daemon", -1, &ready);

	if (pid == 0)
		service_exec_daemon(supervisor, ready, (const char *[]){ "--private", NULL });
	return pid > 0 && services_await(supervisor);
}

int run_private(const struct run *run)
{
	struct hosts hosts = { .count = 1, .start = start_daemon };

	if (choose_socket())
		return supervise_command(run, &hosts);
	log_line("cannot name the private daemon's socket: %m");
	return EXIT_RUN_FAILED;
}

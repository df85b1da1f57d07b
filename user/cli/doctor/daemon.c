// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Whether there is a daemon, and whether this process can use it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/doctor.h"
#include "cli/interface.h"

bool daemon_is_listening(void)
{
	FILE *file = fopen("/proc/net/unix", "re");
	bool found = false;
	char line[256];

	while (file && !found && fgets(line, sizeof(line), file))
		found = strstr(line, " @" XROCE_SOCKET_NAME "\n");
	if (file)
		fclose(file);
	return found;
}

bool doctor_daemon(struct rpc *rpc, const char *name)
{
	const char *named = secure_getenv(XROCE_SOCKET_ENV);
	int err = rpc_connect(rpc);

	if (!err)
		doctor_say(FINE, "daemon", "running%s",
			   interface_link(rpc) == XROCE_LINK_NONE ? ", and private" : "");
	else if (err != -ECONNREFUSED)
		doctor_say(PROBLEM, "daemon", "%s", rpc->problem);
	else if (named && *named)
		doctor_say(PROBLEM, "daemon", "none at " XROCE_SOCKET_ENV "=%s; unset that%s",
			   named, daemon_is_listening() ? " to use the one that is running" : "");
	else
		doctor_say(NOTE, "daemon", "none in this network namespace; start `xroced %s`",
			   name);
	return !err;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/lab/mounts.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/lab/network.h"

#define HOSTS	 "/etc/hosts"
#define NSSWITCH "/etc/nsswitch.conf"
#define CGROUPS	 "/sys/fs/cgroup"
/* A tmpfs covers this for a moment, so that no file is left on any disk. */
#define SCRATCH "/proc"

static void print_hosts(FILE *out, unsigned int host_count)
{
	fputs("127.0.0.1 localhost\n::1 localhost\n", out);
	for (unsigned int host = 1; host <= host_count; host++)
		fprintf(out, LAB_SUBNET "%u h%u\n", host, host);
}

/* A resolver outside the lab, such as systemd's, would answer before the file is read. */
static void print_nsswitch(FILE *out, unsigned int host_count)
{
	FILE *in = fopen(NSSWITCH, "re");
	char *line = NULL;
	size_t size;

	fputs("hosts: files\n", out);
	if (!in)
		return;
	while (getline(&line, &size, in) > 0)
		if (strncmp(line + strspn(line, " \t"), "hosts", strlen("hosts")) != 0)
			fputs(line, out);
	free(line);
	fclose(in);
}

static bool replace(const char *path, void (*print)(FILE *, unsigned int), unsigned int host_count)
{
	FILE *out;

	if (mount("xroce", SCRATCH, "tmpfs", 0, NULL) || !(out = fopen(SCRATCH "/file", "we")))
		return false;
	print(out, host_count);
	return !fclose(out) && !chmod(SCRATCH "/file", 0644) &&
	       !mount(SCRATCH "/file", path, NULL, MS_BIND, NULL) && !umount(SCRATCH);
}

bool mount_host_names(unsigned int host_count)
{
	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
		log_line("cannot keep the lab's mounts to itself: %m");
	else if (!replace(HOSTS, print_hosts, host_count))
		log_line("cannot mount the lab's " HOSTS ": %m");
	else if (!access(NSSWITCH, F_OK) && !replace(NSSWITCH, print_nsswitch, host_count))
		log_line("cannot mount the lab's " NSSWITCH ": %m");
	else
		return true;
	return false;
}

bool mount_sysfs(void)
{
	/* The new mount hides it, and programs read their CPU and memory limits there. */
	int cgroups = open_tree(AT_FDCWD, CGROUPS, OPEN_TREE_CLONE | AT_RECURSIVE);
	bool done = !mount("sysfs", "/sys", "sysfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC,
			   NULL);

	if (cgroups < 0)
		return done;
	done = done && !move_mount(cgroups, "", AT_FDCWD, CGROUPS, MOVE_MOUNT_F_EMPTY_PATH);
	close(cgroups);
	return done;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/lab/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"

_Static_assert(HOST_NAMESPACES <= XROCE_MAX_FDS, "a host must fit in one message");

bool write_file(const char *path, const char *fmt, ...)
{
	FILE *file = fopen(path, "we");
	va_list args;
	int len;

	if (!file)
		return false;
	va_start(args, fmt);
	len = vfprintf(file, fmt, args);
	va_end(args);
	return !fclose(file) && len >= 0;
}

/* Root has its bounding set, which a container narrows. */
bool namespaces_are_permitted(void)
{
	return !geteuid() && cap_get_bound(CAP_SYS_ADMIN) > 0 && cap_get_bound(CAP_NET_ADMIN) > 0;
}

static void explain_forbidden(void)
{
	log_line(
		"a lab needs root or a user namespace, and this system forbids one: %m. Ways out:\n"
		"  anywhere         run xroce as root, or use `xroce run --private` for one host\n"
		"  Ubuntu           sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0\n"
		"  other systems    sudo sysctl user.max_user_namespaces=10000 kernel.unprivileged_userns_clone=1\n"
		"  Docker           --security-opt seccomp=unconfined --security-opt apparmor=unconfined");
}

bool namespaces_unshare_user(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (!unshare(CLONE_NEWUSER) && write_file("/proc/self/setgroups", "deny") &&
	    write_file("/proc/self/uid_map", "%u %u 1", uid, uid) &&
	    write_file("/proc/self/gid_map", "%u %u 1", gid, gid))
		return true;
	explain_forbidden();
	return false;
}

bool namespaces_unshare(int flags)
{
	if (!unshare(flags))
		return true;
	/* AppArmor can allow a user namespace, and withhold the capabilities in it. */
	if (errno == EPERM || errno == EACCES)
		explain_forbidden();
	else
		log_line("cannot make a namespace: %m%s",
			 errno == ENOSPC ? "; raise the limits in /proc/sys/user" : "");
	return false;
}

bool namespaces_open(struct message_fds *host)
{
	static const char *const paths[HOST_NAMESPACES] = {
		[HOST_NET] = "/proc/self/ns/net",
		[HOST_UTS] = "/proc/self/ns/uts",
		[HOST_IPC] = "/proc/self/ns/ipc",
		[HOST_MOUNT] = "/proc/self/ns/mnt",
	};

	for (host->count = 0; host->count < HOST_NAMESPACES; host->count++) {
		host->fd[host->count] = open(paths[host->count], O_RDONLY | O_CLOEXEC);
		if (host->fd[host->count] < 0) {
			log_line("cannot open %s: %m", paths[host->count]);
			return false;
		}
	}
	return true;
}

/* The first two are for setns(). The others let the user change and watch a host's network. */
static bool raise_ambient(void)
{
	static const cap_value_t kept[] = { CAP_SYS_ADMIN, CAP_SYS_CHROOT, CAP_NET_ADMIN,
					    CAP_NET_RAW };
	cap_t caps = cap_get_proc();
	bool done = caps && !cap_set_flag(caps, CAP_INHERITABLE, ARRAY_SIZE(kept), kept, CAP_SET) &&
		    !cap_set_proc(caps);

	for (size_t i = 0; done && i < ARRAY_SIZE(kept); i++)
		done = !cap_set_ambient(kept[i], CAP_SET);
	cap_free(caps);
	return done;
}

bool namespaces_enter_user(const struct message_fds *host)
{
	int user = ioctl(host->fd[HOST_NET], NS_GET_USERNS);
	/* EINVAL: this process is in it already. */
	bool done = user >= 0 && (setns(user, CLONE_NEWUSER) ? errno == EINVAL : raise_ambient());

	if (!done)
		log_line("cannot enter the lab's user namespace: %m");
	if (user >= 0)
		close(user);
	return done;
}

bool namespaces_enter(const struct message_fds *host)
{
	for (unsigned int i = 0; i < HOST_NAMESPACES; i++) {
		if (!setns(host->fd[i], 0))
			continue;
		log_line("cannot enter a host's namespaces: %m%s",
			 errno == EPERM ? "; this process has lost CAP_SYS_ADMIN or CAP_SYS_CHROOT"
					: "");
		return false;
	}
	return true;
}

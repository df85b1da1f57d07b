// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "preload/discovery/path.h"

#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "preload/complain.h"
#include "preload/connection.h"
#include "preload/process.h"
#include "preload/real.h"
#include "preload/verbs/ucma.h"
#include "preload/verbs/uverbs.h"

#define SYS	    "/sys"
#define CLASSES	    SYS "/class"
#define DEVICES	    SYS "/devices/virtual"
#define LINK_FORMAT "../../devices/virtual/%s"
#define NODE_DIR    "/dev/infiniband"
#define FD_DIR	    "/proc/thread-self/fd"
/* Without a daemon there are no devices, not even the kernel's. */
#define NOWHERE FD_DIR "/none"

/* What follows the prefix, or NULL. */
static const char *after(const char *path, const char *prefix)
{
	size_t len = strlen(prefix);

	return path && !strncmp(path, prefix, len) ? path + len : NULL;
}

/* What lies below a directory: "" for the directory itself, and NULL for a path outside it. */
static const char *below(const char *path, const char *dir)
{
	const char *rest = after(path, dir);

	return rest && (!*rest || *rest == '/') ? rest + strspn(rest, "/") : NULL;
}

/*
 * In Linux a device is CLASS/NAME below DEVICES, and the same below CLASSES is a link to it. The
 * daemon may not make links, so its tree has the directories below CLASSES, and we play the links.
 * This gives what lies below top if that is in one of our classes, or else NULL.
 */
static const char *in_class(const char *path, const char *top)
{
	const char *rest = below(path, top);

	return after(rest, "infiniband") || below(rest, "misc/rdma_cm") ? rest : NULL;
}

/* What lies below the device that CLASS/NAME... names, from the slash on. NULL if it names none. */
static const char *after_device(const char *rest)
{
	const char *name = rest ? strchrnul(rest, '/') : "";

	name += strspn(name, "/");
	if (!*name || *name == '.' || !strcmp(name, "abi_version"))
		return NULL;
	return strchrnul(name, '/');
}

bool path_is_node(const char *path)
{
	const char *name = below(path, NODE_DIR);

	return name && *name && *name != '.';
}

/* With the lock. Returns the device number, or 0 if there is no such node. */
static dev_t find_node(const char *path, bool explain)
{
	struct xroce_device_info devices[XROCE_MAX_DEVICES];
	size_t count = connection_devices(devices, explain);
	const char *name = below(path, NODE_DIR);
	char candidate[32];

	if (count && !strcmp(name, UCMA_NODE_NAME))
		return makedev(XROCE_UCMA_MAJOR, XROCE_UCMA_MINOR);
	for (size_t i = 0; i < count; i++) {
		snprintf(candidate, sizeof(candidate), UVERBS_NODE_NAME, devices[i].index);
		if (!strcmp(name, candidate))
			return makedev(XROCE_UVERBS_MAJOR, XROCE_UVERBS_MINOR(devices[i].index));
	}
	return 0;
}

/* With the lock. The daemon's tree has /sys at its root, and a listing of the nodes beside that. */
static bool redirect_locked(const char *path, struct redirect *redirect)
{
	const char *in_sys = in_class(path, DEVICES) ?: in_class(path, CLASSES);
	int root;

	if (path_is_node(path)) {
		redirect->node = find_node(path, false);
		strcpy(redirect->path, "/dev/null");
		return redirect->node;
	}
	root = connection_sysfs();
	return root >= 0 &&
	       (size_t)snprintf(redirect->path, sizeof(redirect->path), FD_DIR "/%d%s%s", root,
				in_sys ? "/class/" : "", in_sys ?: path) < sizeof(redirect->path);
}

const char *path_redirect(const char *path, struct redirect *redirect)
{
	const char *in_classes = in_class(path, CLASSES), *in_device = after_device(in_classes);
	bool found = false;

	redirect->node = 0;
	redirect->is_link = in_device && !*in_device;
	if (!in_classes && !in_class(path, DEVICES) && !below(path, NODE_DIR))
		return path;
	if (process_lock()) {
		found = redirect_locked(path, redirect);
		process_unlock();
	}
	if (!found)
		strcpy(redirect->path, NOWHERE);
	return redirect->path;
}

static int open_node(dev_t node, int flags)
{
	int fd;

	if (!node)
		return -ENOENT;
	if (flags & O_DIRECTORY)
		return -ENOTDIR;
	if (flags & O_CREAT && flags & O_EXCL)
		return -EEXIST;
	fd = major(node) == XROCE_UCMA_MAJOR ? ucma_open(node) : uverbs_open(node);
	if (fd < 0)
		return fd == -EPIPE ? -ENODEV : fd;
	if (!(flags & O_CLOEXEC))
		REAL(fcntl)(fd, F_SETFD, 0);
	if (flags & O_NONBLOCK)
		REAL(fcntl)(fd, F_SETFL, O_NONBLOCK);
	return fd;
}

int path_open_node(const char *path, int flags)
{
	int fd;

	if (!process_lock())
		return -EACCES;
	fd = complain_if_enomem(open_node(find_node(path, true), flags));
	process_unlock();
	return fd;
}

ssize_t path_read_link(const char *path, const struct redirect *redirect, char *target, size_t size)
{
	char whole[sizeof(LINK_FORMAT) + sizeof(redirect->path)];
	size_t len;

	if (REAL(access)(redirect->path, F_OK))
		return -errno;
	if (!size)
		return -EINVAL;
	snprintf(whole, sizeof(whole), LINK_FORMAT, in_class(path, CLASSES));
	len = min(strlen(whole), size);
	memcpy(target, whole, len);
	return len;
}

/* Where the kernel says a path leads. Unlike realpath(), this needs no access to its parents. */
static int locate(const char *path, char place[PATH_MAX])
{
	/* realpath() is no cancellation point, unlike open() and close(). */
	int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
	char link[64];
	ssize_t len;

	if (fd < 0)
		return -errno;
	snprintf(link, sizeof(link), FD_DIR "/%d", fd);
	len = REAL(readlink)(link, place, PATH_MAX - 1);
	place[max(len, 0)] = '\0';
	syscall(SYS_close, fd);
	return len < 0 ? -ENOENT : 0;
}

int path_resolve(const char *path, const struct redirect *redirect, char *resolved)
{
	char root[PATH_MAX] = "", place[PATH_MAX] = "";
	const char *inside, *in_classes, *prefix;
	struct redirect top;
	int err;

	if (redirect->node) {
		snprintf(resolved, PATH_MAX, NODE_DIR "/%s", below(path, NODE_DIR));
		return 0;
	}
	err = locate(redirect->path, place);
	if (!err)
		err = locate(path_redirect(SYS "/class/infiniband/../..", &top), root);
	if (err)
		return err;
	inside = strcmp(root, "/") != 0 ? after(place, root) : place;
	prefix = inside && !below(inside, NODE_DIR) ? SYS : "";
	in_classes = in_class(inside, "/class");
	if (in_classes && (after_device(in_classes) || in_class(path, DEVICES))) {
		prefix = DEVICES "/";
		inside = in_classes;
	}
	return snprintf(resolved, PATH_MAX, "%s%s", prefix, inside ?: place) < PATH_MAX
		       ? 0
		       : -ENAMETOOLONG;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The paths by which programs find RDMA devices. Call these without the lock. */
#ifndef XROCE_PRELOAD_DISCOVERY_PATH_H
#define XROCE_PRELOAD_DISCOVERY_PATH_H

#include <sys/types.h>

#include "base/util.h"

struct redirect {
	dev_t node;   /* if the path names one of our device nodes; else 0 */
	bool is_link; /* in Linux's sysfs, though it is a directory in the daemon's tree */
	char path[256];
};

/* The path to use instead: most often the same one, and /dev/null for a device node. */
const char *path_redirect(const char *path, struct redirect *redirect);

/* Whether the path is that of a device node, which need not exist. */
bool path_is_node(const char *path);
/* Returns a descriptor or -errno. */
int path_open_node(const char *path, int flags);

/* readlink() for a path whose redirect is_link. Returns the length or -errno. */
ssize_t path_read_link(const char *path, const struct redirect *redirect, char *target,
		       size_t size);

/* realpath() for a path that has been redirected. Returns 0 or -errno. */
int path_resolve(const char *path, const struct redirect *redirect, char *resolved);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Making and entering a lab's namespaces.
 *
 * Without root there are two user namespaces, one inside the other, and both map the user's uid to
 * itself. The inner one owns the hosts' namespaces. Programs run in it, with the ambient
 * capabilities that `lab exec` needs to move on to another host. The daemons run in the outer one,
 * because process_vm_readv() refuses a process of the same namespace that has more capabilities.
 */
#ifndef XROCE_CLI_LAB_NAMESPACES_H
#define XROCE_CLI_LAB_NAMESPACES_H

#include "base/message.h"
#include "base/util.h"

/* A host is a descriptor for each of its namespaces, in a struct message_fds. */
enum host_namespace {
	HOST_NET,
	HOST_UTS,
	HOST_IPC,
	HOST_MOUNT,
	HOST_NAMESPACES
};

/* Sets errno if it fails. The others say why. */
bool write_file(const char *path, const char *fmt, ...) __printf(2, 3);

/* Whether this process can make a lab with no user namespace. */
bool namespaces_are_permitted(void);
bool namespaces_unshare_user(void);
bool namespaces_unshare(int flags);
/* Those that this process is in. */
bool namespaces_open(struct message_fds *host);

/* Join the user namespace that owns a host, and keep its capabilities across exec. */
bool namespaces_enter_user(const struct message_fds *host);
/* The working directory becomes the root. */
bool namespaces_enter(const struct message_fds *host);

#endif

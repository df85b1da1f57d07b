/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finding a lab. It has no files, only an abstract socket that is named after its user and itself.
 * That listens in the network namespace where the lab was started, and on each host.
 *
 * A request is a host's number, or 0. The reply is a struct lab_info, with the host's namespaces if
 * there is such a host, or for 0 with the supervisor's pidfd.
 */
#ifndef XROCE_CLI_LAB_SOCKET_H
#define XROCE_CLI_LAB_SOCKET_H

#include "base/message.h"
#include "base/util.h"

#define LAB_NAME_MAX 48

struct lab_info {
	uint32_t host_count;
	uint32_t is_privileged; /* it has no user namespace */
};

struct lab_name {
	char text[LAB_NAME_MAX + 1];
};

bool lab_name_is_valid(const char *name);
/* Returns the socket, or says why not and returns -1. */
int lab_listen(const char *name);
/* Whether the other end has this process's uid. Anyone can bind or connect to an abstract name. */
bool lab_peer_is_owner(int sock);
/* Says why if it fails. */
bool lab_query(const char *name, uint32_t host, struct lab_info *info, struct message_fds *fds);
/* This user's labs, in order. Returns how many, or says why not and returns -1. Free *names. */
int lab_find_all(struct lab_name **names);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The process's connection to the daemon, and the files open on it. Everything needs the lock. */
#ifndef XROCE_PRELOAD_CONNECTION_H
#define XROCE_PRELOAD_CONNECTION_H

#include "base/rpc.h"
#include "preload/file.h"

/*
 * Connect, unless the last connection is still good. Returns 0 or -errno. explain: the program is
 * after RDMA devices, so tell its user, once, why there are none.
 */
int connection_open(bool explain);
/* Whether the connection has ever been made, in this process or before a fork. Needs no lock. */
bool connection_was_opened(void);
/* Notice the daemon's death. Returns the socket, or -1 if there is no daemon. */
int connection_check(void);
/* In the child of a fork. */
void connection_disown(void);

/* The directory that stands for /sys, or -1. */
int connection_sysfs(void);
/* Returns how many there are, which is 0 without a daemon. */
size_t connection_devices(struct xroce_device_info devices[XROCE_MAX_DEVICES], bool explain);

/* As rpc_call(). After -EPIPE, every file has been orphaned. */
int connection_call(struct rpc_call *call);
/* The same, on a file: -EPIPE if it is an orphan and -EACCES if it is inherited. */
int connection_file_call(struct file *file, struct rpc_call *call);

/* Check that a call returned a file with this many descriptors; if not, close them all. */
int connection_expect_fds(struct rpc_call *call, uint32_t number, unsigned int count);
/* Give the program fd for one of the daemon's files. On failure, file and fd are released. */
int connection_add_file(struct file *file, uint32_t number, int fd);
/* For a file's release function. */
void connection_remove_file(struct file *file);
void connection_close_number(uint32_t number);

/* The same as connection_add_file(), for a file that has no state of its own. */
int connection_add_plain_file(const struct file_type *type, dev_t rdev, uint32_t number, int fd);

#endif

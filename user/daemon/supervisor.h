/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Privilege stays in a small parent process, which never sees a frame or a client. It attaches the
 * XDP program, makes AF_XDP and packet sockets, and raises a thread's priority when its child asks.
 * When either dies, so does the other.
 */
#ifndef XROCE_DAEMON_SUPERVISOR_H
#define XROCE_DAEMON_SUPERVISOR_H

#include "daemon/options.h"
#include "link/xdp/filter.h"
#include "link/xdp/xsk.h"

/*
 * In the parent. Get hold of every interface's program, or else change the link to UDP if that is
 * allowed. On failure, log why and return false.
 */
bool supervisor_prepare(struct options *options);
/* Serve the child until it exits, and return an exit status. priority_raise() gave priorities. */
int supervisor_run(const struct options *options, int channel, int priorities, pid_t child);
/* Drop what supervisor_prepare() took, detaching only what it attached. */
void supervisor_retire(const struct options *options);

/* In the child, first of all. */
void supervisor_close_inherited(const struct options *options);
/* The maps of the program now on a port's interface. Both return 0 or -errno. */
int supervisor_get_filter(int channel, uint32_t port, int ifindex, struct filter *filter);
int supervisor_get_socket(int channel, struct xsk_size size, int *socket_fd, int *umem_fd);
/* Returns the descriptor or -errno. */
int supervisor_get_packet_socket(int channel, uint32_t port);
/* Have the parent call supervisor_retire(). */
void supervisor_leave_xdp(int channel);
/* A service manager listens only to the process that it started, so the parent tells it. */
void supervisor_report_ready(int channel);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The checks that `xroce doctor` makes. */
#ifndef XROCE_CLI_DOCTOR_DOCTOR_H
#define XROCE_CLI_DOCTOR_DOCTOR_H

#include "base/rpc.h"
#include "cli/doctor/finding.h"
#include "cli/doctor/nic.h"

/* AF_XDP frames of more than a page need this kernel. */
#define MULTI_BUFFER_KERNEL 6, 6

/* Connect and report. name is the interface to advise. Returns whether rpc is connected. */
bool doctor_daemon(struct rpc *rpc, const char *name);
/* Whether this network namespace has a daemon, even one that this process cannot use. */
bool daemon_is_listening(void);

/* daemon is NULL if none could be reached. Returns its link, or the one that a daemon would use. */
enum xroce_link doctor_host(const struct rpc *daemon);
void doctor_interface(const char *name, int ifindex, const struct rpc *daemon,
		      enum xroce_link link);
void doctor_driver(const char *name, const struct nic *nic);
void doctor_roce_engine(const char *name, const struct nic *nic);
void doctor_peer(const char *name, int ifindex, const struct rpc *daemon,
		 const union xroce_gid *peer);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The hosts of a supervised command: this one for `run --private`, and several for a lab. */
#ifndef XROCE_CLI_RUN_HOSTS_H
#define XROCE_CLI_RUN_HOSTS_H

#include <stdbool.h>
#include <sys/types.h>

/* A lab's host N has the address that ends in N. */
#define LAB_SUBNET	"192.0.2."
#define LAB_SUBNET_BITS 0xc0000200
#define MAX_HOSTS	254

struct supervisor;

/* Hosts are numbered from 1. The members that a single host does not need may be NULL. */
struct hosts {
	unsigned int count;
	/* Start the daemons, or say why not. */
	bool (*start)(struct hosts *hosts, struct supervisor *supervisor);
	/* Move this process to a host, or say why not. */
	bool (*enter)(const struct hosts *hosts, unsigned int host);
	/* Whether a process is on one of them, whoever started it. */
	bool (*contain)(const struct hosts *hosts, pid_t pid);
	/* By host, the file that its daemon has as standard error. */
	const int *logs;
};

static inline bool hosts_enter(const struct hosts *hosts, unsigned int host)
{
	return !hosts->enter || hosts->enter(hosts, host);
}

#endif

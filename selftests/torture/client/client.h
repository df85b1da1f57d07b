/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a process's threads share. */
#ifndef XROCE_TORTURE_CLIENT_H
#define XROCE_TORTURE_CLIENT_H

#include <time.h>

#include "shape.h"

struct client {
	uint32_t side; /* 0 or 1 */
	uint64_t seed, deadline;
	enum profile profile;
	bool same_host; /* so no packet is duplicated or overtaken */
	bool slow_memory;
	bool done; /* every session has ended */
	struct ibv_pd *pd;
	enum ibv_mtu max_mtu;
};

/* Open the first device, and allocate a PD on it. */
struct ibv_pd *device_open(void);
void device_close(struct ibv_pd *pd);

/* Threads that run until the client is done. */
void *churn_objects(void *client);
void *hold_mmap_lock(void *client);

static inline uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SEC + time.tv_nsec;
}

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A verbs program for loads that are too large or too quick for a puppet. Each line of input is a
 * command, and gets one line in answer. A call that fails ends the program.
 */
#ifndef XROCE_SELFTESTS_LOAD_H
#define XROCE_SELFTESTS_LOAD_H

#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/timer.h"
#include "base/util.h"

#define MAX_QPS	    32768
#define MAX_DEPTH   4
#define REGION_SIZE (1 << 20)
#define FULL_ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

#define must(condition)                                      \
	do {                                                 \
		if (!(condition))                            \
			err(EXIT_FAILURE, "%s", #condition); \
	} while (0)

/* For a call that returns an errno. */
#define must_succeed(call)                              \
	do {                                            \
		errno = (call);                         \
		if (errno)                              \
			err(EXIT_FAILURE, "%s", #call); \
	} while (0)

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;     /* with a channel */
	struct ibv_mr *region; /* holds the same bytes in every process */
};

struct connection {
	struct ibv_qp *qp;
	uint64_t remote_addr;
	uint32_t rkey;
};

extern struct device dev;
extern struct connection connections[MAX_QPS];
extern size_t connection_count;

/* The command's next argument. */
const char *next_word(void);
uint64_t next_number(void);

void *map_anonymous(size_t size);
struct ibv_qp_init_attr qp_init_attr(struct ibv_cq *cq);
struct ibv_cq *create_cq(struct ibv_context *context, int entries);

void qps_create(void);
void qps_connect(void);

void traffic_start(void);
void traffic_report(void);
void traffic_wait(void);
void traffic_stop(void);

void memory_register(void);
void memory_fork(void);

void cost_measure(void);

void cm_serve(void);
void cm_dial(void);
void cm_count(void);

#endif

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A host with one private port and one client, inside the fuzzer's process. The client's memory,
 * the clock and the random numbers are made up, and frames go no further than a queue.
 */
#ifndef XROCE_TESTS_FUZZ_RIG_H
#define XROCE_TESTS_FUZZ_RIG_H

#include "tests/fuzz/input.h"
#include "uverbs/qp.h"

/* The client's address space. The last page of the open region is not mapped. */
#define OPEN_BASE      0x10000
#define OPEN_LEN       0x8000
#define HOLE	       (OPEN_BASE + OPEN_LEN - 0x1000)
#define READ_ONLY_BASE 0x19000
#define FOREIGN_BASE   0x1b000 /* in another protection domain */
#define SMALL_LEN      0x1000

#define RIG_QKEY   0x11111111
#define RIG_FRAMES 32
#define RIG_SGES   3

/* Handles. A QP's peer is its neighbour, handle ^ 1. */
enum {
	QP_RC,
	QP_RC_PEER,
	QP_UC,
	QP_UC_PEER,
	QP_UD,
	QP_UD_PEER,
	RIG_QPS
};
/* Keys are handed out in order. */
enum {
	KEY_OPEN = 0x100,
	KEY_READ_ONLY = 0x200,
	KEY_FOREIGN = 0x300,
	KEY_TYPE_1 = 0x400,
	KEY_TYPE_2 = 0x500
};

struct request {
	uint32_t op, arg; /* as in struct xroce_request */
	size_t len;
	uint64_t body[XROCE_MAX_REQUEST / 8];
};

struct raw_frame {
	size_t len;
	uint8_t bytes[XROCE_MAX_FRAME];
};

struct rig {
	struct net net;
	struct timers timers;
	struct host host;
	struct worker worker;
	struct client client;
	struct context *ctx; /* the first, made by rig_furnish() */

	bool guarded;	/* the keys are those above, so no other memory may be touched */
	bool may_retry; /* a command that had to wait */
	uint32_t room, draws, groups;
	struct raw_frame frames[RIG_FRAMES];
	uint32_t frames_in, frames_out;

	/* The first requests served. */
	struct request history[64];
	uint32_t history_len;
	uint64_t reply[XROCE_MAX_REPLY / 8];
};

extern struct rig rig;

/* rig.c */
void rig_start(const uint8_t *data, size_t size);
/* The client goes away, and must leave nothing behind. */
void rig_finish(void);
/* Returns the reply's value, or -errno. */
int rig_serve(const struct request *request);
/* Let the worker do what it can. */
void rig_work(void);
void rig_pass_time(uint64_t duration);
/* The oldest frame sent, or NULL. */
struct raw_frame *rig_take_frame(void);
void rig_receive(const uint8_t *bytes, size_t len);
void rig_exchange(void);

/* user.c: what a well-behaved program does */
struct request uverbs_request(uint32_t file, uint32_t command, const void *in, size_t len);
int rig_uverbs(uint32_t command, const void *in, size_t len);
#define UVERBS(NAME, name, ...)                                                         \
	rig_uverbs(IB_USER_VERBS_CMD_##NAME, &(struct ib_uverbs_##name){ __VA_ARGS__ }, \
		   sizeof(struct ib_uverbs_##name))

/* Open the device, and make keys, CQs, an SRQ, an address handle and QPs in RTS. */
void rig_furnish(void);
struct verbs_qp *rig_qp(uint32_t handle);
/* These take their choices from the input. The first two return the entry, or NULL. */
void *rig_post_send(uint32_t handle);
void *rig_post_recv(uint32_t handle);
void rig_change_state(uint32_t handle);
void rig_poll_cqs(void);

#endif

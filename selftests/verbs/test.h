/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Cases, checks and the link between the two processes.
 *
 * Both processes run the same function, and `active` tells them apart: by convention the active
 * side posts the sends. A solo case runs in one process, which is its own peer.
 */
#ifndef XROCE_SELFTESTS_VERBS_TEST_H
#define XROCE_SELFTESTS_VERBS_TEST_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "base/util.h"

#define EXIT_SKIPPED 77
#define PATIENCE_S   30

struct test_case {
	const char *name;
	void (*run)(void);
	bool solo;
	struct test_case *next;
};

void register_case(struct test_case *test);

#define DEFINE_CASE(case_name, is_solo)                                                  \
	static void case_name(void);                                                     \
	__attribute__((constructor)) static void register_##case_name(void)              \
	{                                                                                \
		static struct test_case test = { #case_name, case_name, is_solo, NULL }; \
		register_case(&test);                                                    \
	}                                                                                \
	static void case_name(void)

#define PAIR_CASE(name) DEFINE_CASE(name, false)
#define SOLO_CASE(name) DEFINE_CASE(name, true)

/* The device under test, opened afresh for each case. */
struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_device_attr attr;
	int gid_index;
	union ibv_gid gid;
	enum ibv_mtu mtu; /* the largest that both sides can use */
	bool xroce;	  /* both sides are, so what the standard leaves open can be checked too */
	bool pause;	  /* wait for a line of input before closing a connection */
};

extern struct device dev;
extern bool active;

__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char *file, int line,
							     const char *format, ...);
__attribute__((noreturn)) void skip(const char *reason);
/* Say what the case is doing, for the message if it fails. */
__attribute__((format(printf, 1, 2))) void step(const char *format, ...);

#define fail(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)

#define check(condition)                                             \
	do {                                                         \
		if (!(condition))                                    \
			fail("%s is false (errno: %m)", #condition); \
	} while (0)

#define check_eq(actual, expected)                                                                 \
	do {                                                                                       \
		long long actual_ = (actual), expected_ = (expected);                              \
		if (actual_ != expected_)                                                          \
			fail("%s is %lld, not %s (%lld)", #actual, actual_, #expected, expected_); \
	} while (0)

#define check_ok(call) check_eq(call, 0)

/* For a call that returns an object. */
#define check_refused(call, error)      \
	do {                            \
		errno = 0;              \
		check(!(call));         \
		check_eq(errno, error); \
	} while (0)

struct waiter {
	uint64_t deadline;
	unsigned int turns;
};

/* Lets others run. False once PATIENCE_S have passed. */
bool keep_waiting(struct waiter *waiter);

#define wait_until(condition)                                                 \
	do {                                                                  \
		struct waiter waiter_ = {};                                   \
		while (!(condition))                                          \
			if (!keep_waiting(&waiter_))                          \
				fail("timed out waiting for %s", #condition); \
	} while (0)

/* The same sequence in every run, and on both sides. */
uint32_t random_below(uint32_t limit);

/* Connect to a server, or with NULL wait for a client. */
void peer_open(const char *server, const char *port);
bool peer_is_open(void);
/* While alone, this process is its own peer. */
void peer_set_alone(bool alone);
bool peer_is_self(void);
/* Replace the values with the peer's. */
void exchange(uint64_t *values, size_t count);
uint64_t exchange_one(uint64_t value);
/* Wait until the peer gets here too. */
void barrier(void);

#endif
